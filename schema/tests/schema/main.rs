//! The schema crate, through its public API.

#[cfg(feature = "file")]
mod file;
mod protocol;
