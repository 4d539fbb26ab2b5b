//! The fuzz targets. Each has a module with a `run` for one input, and the `seeds` to start from.
//!
//! `docs/contributing/fuzzing.md` says how to run them.

pub mod capture;
mod files;
mod game;
pub mod lock;
pub mod packets;
mod play;
pub mod relay;
pub mod replay;
pub mod save;
pub mod schema;
pub mod session_replay;
pub mod text;

/// The subcommands that read files, which the library does not hold.
#[path = "../../../runtime/src/bin/tickwire"]
mod command {
    pub mod inspect;
    pub mod schema;
    pub mod table;
}

// Those expect both at the root.
use command::table;
type Error = Box<dyn std::error::Error>;

/// Splits an input into records, each of two bytes to choose by, a length and that many bytes.
fn records(mut input: &[u8]) -> impl Iterator<Item = ([u8; 2], &[u8])> {
    std::iter::from_fn(move || {
        let (&[first, second, low, high], rest) = input.split_first_chunk()?;
        let length = usize::from(u16::from_le_bytes([low, high])).min(rest.len());
        input = &rest[length..];
        Some(([first, second], &rest[..length]))
    })
}

/// One of the [`records`].
fn record(choices: [u8; 2], bytes: &[u8]) -> Vec<u8> {
    let length = u16::try_from(bytes.len()).expect("a seed's record is short");
    [&choices, &length.to_le_bytes(), bytes].concat()
}
