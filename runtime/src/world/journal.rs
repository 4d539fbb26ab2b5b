//! Which entities of a type may have changed, for a cache that is brought up to date when it is read.

use super::SlotIndex;

/// A log of slots, of which each reader keeps its own place. It forgets them once going over the
/// whole table would be as quick.
#[derive(Debug, Default)]
pub(crate) struct Journal {
    slots: Vec<u32>,
    forgotten: u64,
}

impl Journal {
    /// Notes a slot of a table that has so many `in_all`.
    pub(super) fn note(&mut self, slot: SlotIndex, in_all: usize) {
        if self.slots.len() > in_all {
            self.forgotten += self.slots.len() as u64;
            self.slots.clear();
        }
        self.slots.push(slot as u32);
    }

    /// The place after the last entry.
    pub(crate) fn end(&self) -> u64 {
        self.forgotten + self.slots.len() as u64
    }

    /// The entries from a `place` on, unless some are forgotten.
    pub(crate) fn since(&self, place: u64) -> Option<&[u32]> {
        self.slots
            .get(place.checked_sub(self.forgotten)? as usize..)
    }
}
