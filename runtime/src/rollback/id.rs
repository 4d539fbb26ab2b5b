//! The names of matches, frames and slots.

use std::{fmt, ops::Add, str::FromStr};

use subtle::ConstantTimeEq;

use super::MatchError;
use crate::{Wire, protocol::Randomness, rollback};

/// One match of a session. A session never reuses an id.
#[rollback]
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Wire)]
pub struct MatchId(pub(super) u32);

impl fmt::Display for MatchId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "match {}", self.0)
    }
}

/// A step of a match, or a turn, counted from 0. The state *at* a frame is the one before its step.
#[rollback]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Wire)]
pub struct Frame(pub u64);

impl Frame {
    /// How many frames have passed since `earlier`, or zero if it is not earlier.
    pub fn since(self, earlier: Frame) -> u64 {
        self.0.saturating_sub(earlier.0)
    }
}

impl Add<u64> for Frame {
    type Output = Frame;

    fn add(self, frames: u64) -> Frame {
        Frame(self.0.saturating_add(frames))
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A player's place in a match, counted from 0. It outlasts the player's connection.
#[rollback]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Wire)]
pub struct Slot(pub u8);

impl Slot {
    /// The slot as an index into the state's own lists.
    pub fn index(self) -> usize {
        self.0.into()
    }

    pub(super) fn at(index: usize) -> Self {
        Self(index as u8)
    }
}

impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "slot {}", self.0)
    }
}

/// The secret with which a player [returns](crate::Session::return_to_match) to their slot.
///
/// Whoever holds it can take the slot. It displays as 40 hexadecimal digits, and parses from them,
/// so a game can keep it in a file across a restart.
#[rollback]
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct SlotToken {
    pub(super) id: MatchId,
    secret: u128,
}

impl SlotToken {
    /// It does not come from a seed, which every peer knows.
    pub(super) fn new(id: MatchId, randomness: &Randomness) -> Self {
        let secret = u128::from_le_bytes(randomness.bytes());
        Self { id, secret }
    }

    /// Compares in constant time, so that a guess learns nothing from how long it takes.
    pub(super) fn matches(self, other: Self) -> bool {
        self.id == other.id
            && self
                .secret
                .to_le_bytes()
                .ct_eq(&other.secret.to_le_bytes())
                .into()
    }
}

impl fmt::Display for SlotToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x}{:032x}", self.id.0, self.secret)
    }
}

/// It leaves the secret out.
impl fmt::Debug for SlotToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "SlotToken({})", self.id)
    }
}

impl FromStr for SlotToken {
    type Err = MatchError;

    fn from_str(text: &str) -> Result<Self, MatchError> {
        let parse = |(id, secret): (&str, &str)| {
            let id = MatchId(u32::from_str_radix(id, 16).ok()?);
            let secret = u128::from_str_radix(secret, 16).ok()?;
            Some(Self { id, secret })
        };
        let parts = text.trim().split_at_checked(8);
        let parts = parts.filter(|(_, secret)| secret.len() == 32);
        parts.and_then(parse).ok_or(MatchError::NotAToken)
    }
}
