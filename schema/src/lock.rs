//! `net.lock`: a protocol's description as a file that a game checks in.

use std::fmt::{self, Display, Formatter};
use std::io::Read;

use crate::text::{self, FileKind};
use crate::{Difference, Protocol, differences};

/// The file starts with this, and then its format's version.
const SIGNATURE: &str = "tickwire lock ";
const VERSION: &str = "1";
const ADVICE: &str = "# What two builds of this game must share. A test writes it: do not edit it.";
const WIRE_KEY: &str = "wire = ";

/// All that decides whether two builds can play together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Lock {
    /// The version of Tickwire's packets.
    pub wire: u16,
    /// The game's [description](Protocol::description).
    pub description: String,
}

impl Lock {
    /// Whether these bytes claim to be a lock file, of any version.
    pub fn is_lock(bytes: &[u8]) -> bool {
        text::decode_lossy(bytes)
            .trim_start()
            .starts_with(SIGNATURE)
    }

    /// Reads an open file, however it was saved.
    ///
    /// # Errors
    ///
    /// A clause that says what is wrong with it.
    pub fn load(file: impl Read) -> Result<Self, String> {
        let bytes = FileKind::LOCK
            .read_from(file)
            .map_err(|it| it.to_string())?;
        Self::read(&text::decode(&bytes).map_err(|it| it.to_string())?)
    }

    /// Reads a file's text, whatever the endings, padding and order of its lines.
    ///
    /// # Errors
    ///
    /// A clause that says what is wrong with it.
    pub fn read(text: &str) -> Result<Self, String> {
        let text = text.trim_start_matches('\u{FEFF}').trim_start();
        let mut lines = text.split(['\r', '\n']);
        let version = lines.next().and_then(|it| it.strip_prefix(SIGNATURE));
        match version.map(str::trim) {
            Some(VERSION) => {}
            Some(version) if version.parse::<u32>().is_ok() => {
                return Err("it is from a later version of Tickwire".to_owned());
            }
            _ => return Err("it is not a lock file".to_owned()),
        }
        let (wire, mut lines): (Vec<_>, Vec<_>) = lines
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .partition(|line| line.starts_with(WIRE_KEY));
        let wire = match wire[..] {
            [line] => line[WIRE_KEY.len()..].trim().parse().ok(),
            _ => None,
        };
        lines.sort_unstable();
        Ok(Self {
            wire: wire.ok_or("it needs one line that gives `wire` a number")?,
            description: lines.iter().flat_map(|line| [line, "\n"]).collect(),
        })
    }

    /// The protocol that it describes.
    ///
    /// # Errors
    ///
    /// As for [`Protocol::parse`].
    pub fn protocol(&self) -> Result<Protocol, String> {
        Protocol::parse(&self.description)
    }

    /// A line for each thing that `new` adds, removes or changes.
    pub fn changes(&self, new: &Self) -> Vec<String> {
        let (was, now) = (self.wire, new.wire);
        let wire =
            (was != now).then(|| format!("changed Tickwire's wire version: was {was}, now {now}"));
        let others = differences(&self.description, &new.description).into_iter();
        let others = others.map(|Difference { key, old, new }| match (old, new) {
            (Some(old), Some(new)) => format!("changed {key}: was {old}, now {new}"),
            (Some(old), None) => format!("removed {key}: {old}"),
            (None, new) => format!("added {key}: {}", new.unwrap_or_default()),
        });
        wire.into_iter().chain(others).collect()
    }
}

/// The file's text.
impl Display for Lock {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Self { wire, description } = self;
        write!(
            f,
            "{SIGNATURE}{VERSION}\n{ADVICE}\n{WIRE_KEY}{wire}\n{description}"
        )
    }
}
