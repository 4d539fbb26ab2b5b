//! Why a world was not saved or loaded.

use std::{
    io,
    path::{Path, PathBuf},
};

use thiserror::Error;

/// Why a world was not saved or loaded. No file has lost anything.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum SaveError {
    /// The system would not read or write a file.
    #[error("cannot {action} {}: {cause}", path.display())]
    File {
        /// Such as `read`.
        action: &'static str,
        /// The file.
        path: PathBuf,
        /// Which tells a full disk from a missing folder, say.
        kind: io::ErrorKind,
        /// What the system said.
        cause: String,
    },
    /// Another session has the file open.
    #[error("{} is in use by another server or game", .0.display())]
    InUse(PathBuf),
    /// The bytes are not a whole save of a version that this build knows.
    #[error("{} cannot be loaded: {cause}", path.as_deref().unwrap_or(Path::new("the save")).display())]
    Damaged {
        /// The file, if they came from one.
        path: Option<PathBuf>,
        /// What is wrong with them.
        cause: String,
    },
    /// Loading would drop data, or the save lacks something that has no default. Each sentence names a place, and what to do.
    #[error("the save does not fit this version of the game: {}", .0.join("; "))]
    Incompatible(Vec<String>),
    /// These fields are never sent, and do not say whether they are saved.
    #[error("a save would lose {}; mark each `#[save]`, or `#[save(skip)]` if it may be lost", .0.join(", "))]
    Unmarked(Vec<String>),
    /// A value is past a limit of the format, or its serde code failed.
    #[error("{item} cannot be saved: {cause}")]
    Unsavable {
        /// The entity type or the resource.
        item: String,
        /// What is wrong with it.
        cause: String,
    },
    /// The session is a client, or its world has ended.
    #[error("this session has no server's world")]
    NoWorld,
    /// The session was not started with [`Persistent::open`](super::Persistent::open).
    #[error("this session has no save file")]
    NoFile,
}

impl SaveError {
    pub(super) fn damaged(cause: impl ToString) -> Self {
        Self::Damaged {
            path: None,
            cause: cause.to_string(),
        }
    }

    pub(super) fn file(action: &'static str, path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::File {
            action,
            path: path.to_owned(),
            kind: cause.kind(),
            cause: cause.to_string(),
        }
    }
}
