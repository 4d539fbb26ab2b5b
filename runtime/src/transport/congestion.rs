//! Congestion control that follows queueing delay and ignores random loss, as LEDBAT (RFC 6817) does.
//!
//! It acts at two heights. The [`Window`] bounds a connection's bytes in flight, and can only make
//! them wait. The [`Budget`] tells replication how much to encode, so that state is never queued and
//! arrives fresh. It must work over any transport, so it learns from the session's own acks.

mod budget;
pub(super) mod skipper;
mod window;

pub(crate) use self::budget::{Allowance, Budget, Streams};
#[cfg(quic)]
pub(super) use self::window::INITIAL_WINDOW;
pub(super) use self::window::Window;
