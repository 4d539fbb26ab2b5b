//! Records a session, and plays it back through the same [`Session`](crate::Session) API.
//!
//! ```
//! # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc-examples/house.rs"));
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let path = std::env::temp_dir().join(format!("{}.session", std::process::id()));
//! # let mut sim = Sim::new(House, 1, Link::perfect());
//! use std::time::Duration;
//! use tickwire::replay::Replay;
//!
//! let (file, path) = tickwire::create_recording(path)?;
//! sim.server.record(file);
//! sim.run(Duration::from_secs(10));
//! sim.server.stop_recording()?;
//!
//! let mut net = Session::<House>::watch(Replay::read(&path)?)?;
//! net.playback_mut().unwrap().seek(Duration::from_secs(5));
//! net.update();
//! assert_eq!(net.view::<Player>().count(), 1);
//! # Ok(std::fs::remove_file(path)?)
//! # }
//! ```
//!
//! A replay holds what happened to a world, and no packets. For a rollback match, see
//! [`Session::record_match`](crate::Session::record_match).

mod format;
mod frame;
mod playback;
mod recorder;
mod scene;
mod stage;
mod viewer;

use thiserror::Error;

pub use self::{format::Replay, playback::Playback};
pub(crate) use self::{recorder::sample, viewer::Viewer};

/// Why a replay cannot be watched.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum ReplayError {
    /// It could not be read, is no replay of a session, or holds nothing to show.
    #[error("the replay cannot be read: {0}")]
    Unreadable(String),
    /// It was recorded by a build with other entities, fields or RPCs.
    #[error("the replay is of another version of the game: {}", differences.join("; "))]
    SchemaMismatch {
        /// What differs, a sentence each.
        differences: Vec<String>,
    },
}
