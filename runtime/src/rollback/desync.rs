//! The report of two states that should have been equal.

use std::fmt::{self, Debug, Display, Write};

use super::Frame;
use crate::{protocol::PeerId, rollback};

/// The most differences in one report.
const MAX_DIFFERENCES: usize = 16;
/// The most characters of one path or value.
const MAX_CHARS: usize = 200;

/// Two simulations of one match that have come apart.
///
/// It displays as `frame 90: fighters[1].meter: 40 on peer 2, 41 on the host`.
#[rollback]
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Desync {
    /// The first hashed frame whose states differ.
    pub frame: Frame,
    /// Whose state is off. `None` in a [`SyncTest`](super::SyncTest), where it is the state after a
    /// rollback.
    pub peer: Option<PeerId>,
    /// The player that it was compared with, if the server does not simulate.
    pub reference: Option<PeerId>,
    /// The first 16 fields that differ. It is empty if either state was no longer at hand.
    pub differences: Vec<Difference>,
}

/// One field of a [`Desync`].
#[rollback]
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Difference {
    /// Where it is in the state, such as `fighters[1].meter`.
    pub path: String,
    /// Its value in the state that is off.
    pub found: String,
    /// Its value in the other.
    pub expected: String,
}

impl Display for Desync {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (here, there) = match (self.peer, self.reference) {
            (None, _) => ("after a rollback".to_owned(), "at first".to_owned()),
            (Some(peer), None) => (format!("on {peer}"), "on the host".to_owned()),
            (Some(peer), Some(other)) => (format!("on {peer}"), format!("on {other}")),
        };
        write!(f, "frame {}: ", self.frame)?;
        if self.differences.is_empty() {
            return write!(f, "the hash {here} is not the one {there}");
        }
        for (index, it) in self.differences.iter().enumerate() {
            let separator = if index == 0 { "" } else { "; " };
            let (path, found, expected) = (&it.path, &it.found, &it.expected);
            write!(f, "{separator}{path}: {found} {here}, {expected} {there}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Desync {}

/// Makes differences that anyone may have written short, and safe to print.
pub(super) fn tidy(differences: &mut Vec<Difference>) {
    differences.truncate(MAX_DIFFERENCES);
    for it in differences {
        for text in [&mut it.path, &mut it.found, &mut it.expected] {
            let printable = |c: char| if c.is_control() { '?' } else { c };
            *text = text.chars().take(MAX_CHARS).map(printable).collect();
        }
    }
}

/// Walks two states, and notes where they differ.
#[derive(Debug, Default)]
pub struct Differ {
    path: String,
    found: Vec<Difference>,
}

impl Differ {
    /// Runs `compare` inside a field.
    pub fn field(&mut self, name: &str, compare: impl FnOnce(&mut Self)) {
        let dot = if self.path.is_empty() { "" } else { "." };
        self.inside(format_args!("{dot}{name}"), compare);
    }

    /// Notes that the value here differs.
    pub fn report(&mut self, [found, expected]: [impl Display; 2]) {
        let path = if self.path.is_empty() {
            "self"
        } else {
            &self.path
        };
        self.found.push(Difference {
            path: path.to_owned(),
            found: found.to_string(),
            expected: expected.to_string(),
        });
    }

    pub(super) fn element(&mut self, key: &impl Debug, compare: impl FnOnce(&mut Self)) {
        self.inside(format_args!("[{key:?}]"), compare);
    }

    fn inside(&mut self, step: fmt::Arguments<'_>, compare: impl FnOnce(&mut Self)) {
        let outside = self.path.len();
        if self.found.len() < MAX_DIFFERENCES && self.path.write_fmt(step).is_ok() {
            compare(self);
        }
        self.path.truncate(outside);
    }

    pub(super) fn finish(mut self) -> Vec<Difference> {
        tidy(&mut self.found);
        self.found
    }
}
