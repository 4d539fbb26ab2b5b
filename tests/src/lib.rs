//! Helpers for the behaviour tests, built on Tickwire's public API alone.
//!
//! A test's handlers say what they ran by emitting a `String`, called a *note*.

pub mod library;
mod line;
mod session;

use std::time::Duration;

pub use self::{
    line::{Recording, hold, lose_first, record},
    session::{NONE, call, departures, notes, on_server, server_notes, spawn, spawn_for, warnings},
};

/// One second.
pub const SECOND: Duration = Duration::from_secs(1);

/// A number of milliseconds.
pub const fn ms(count: u64) -> Duration {
    Duration::from_millis(count)
}
