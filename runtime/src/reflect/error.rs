//! What goes wrong where no compiler has checked.

use thiserror::Error;

use crate::{session::StartError, world::Warning};

/// Why something that was asked for by number was not done.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum Error {
    /// A kind, a field or a call is past the end of its list.
    #[error("{owner} has no {what} number {index}")]
    NoSuchIndex {
        /// The game or the entity type.
        owner: String,
        /// Which list.
        what: &'static str,
        /// The number that was given.
        index: usize,
    },
    /// The entity has despawned, or this client has not been told of it.
    #[error("the entity is absent")]
    Absent,
    /// The bytes are not one [flat](super::Flat) value of the type.
    #[error("the value for {item} is wrong: {cause}")]
    BadValue {
        /// The input, field or argument.
        item: String,
        /// What is wrong.
        cause: &'static str,
    },
    /// Only the server may make this call, or write this field.
    #[error("{0} is the server's alone")]
    ServerOnly(String),
    /// The game's Rust code would have had this warning.
    #[error(transparent)]
    Refused(#[from] Warning),
    /// Bindings were made from another protocol, which differs in these ways.
    #[error("the bindings are stale; run `tickwire bindings` again. Since they were made, the game has:\n{}", .0.join("\n"))]
    Stale(Vec<String>),
    /// The [`Launcher`](super::Launcher) was given no [game to host](super::Launcher::host).
    #[error("this build can only join; add `host = YourGame::default` where the game is exported")]
    CannotHost,
    /// The build has no transport for this platform.
    #[error("this build cannot go online; it needs Tickwire's `quic` feature, and in a page `web`")]
    CannotGoOnline,
    /// The session could not start.
    #[error(transparent)]
    Start(#[from] StartError),
}

/// The item at `index` of one of the lists that `owner` has.
pub(super) fn pick<'a, T>(
    list: &'a [T],
    index: usize,
    owner: &str,
    what: &'static str,
) -> Result<&'a T, Error> {
    list.get(index).ok_or_else(|| Error::NoSuchIndex {
        owner: owner.to_owned(),
        what,
        index,
    })
}
