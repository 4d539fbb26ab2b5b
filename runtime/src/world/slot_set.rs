//! A set of a table's slots.

use super::SlotIndex;
use crate::protocol::{SLOTS, Slots, each_slot};

/// A bit for each slot, and a list of the blocks that have any, so that reading it costs only what is in it.
#[derive(Default)]
pub(crate) struct SlotSet {
    bits: Vec<Slots>,
    blocks: Vec<usize>,
}

impl SlotSet {
    /// An empty set for a table of so many slots.
    pub(crate) fn with_room(count: usize) -> Self {
        Self {
            bits: vec![0; count.div_ceil(SLOTS)],
            blocks: Vec::new(),
        }
    }

    /// The table has grown to this slot.
    pub(super) fn make_room(&mut self, index: SlotIndex) {
        self.bits.resize(index / SLOTS + 1, 0);
    }

    #[inline]
    pub(super) fn insert(&mut self, index: SlotIndex) {
        let bits = &mut self.bits[index / SLOTS];
        if *bits == 0 {
            self.blocks.push(index / SLOTS);
        }
        *bits |= 1 << (index % SLOTS);
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = SlotIndex> {
        let slots = |&block: &usize| each_slot(self.bits[block]).map(move |it| block * SLOTS + it);
        self.blocks.iter().flat_map(slots)
    }

    /// Empties it, a block at a time.
    pub(crate) fn drain(&mut self) -> impl Iterator<Item = (usize, Slots)> {
        (self.blocks.drain(..)).map(|block| (block, std::mem::take(&mut self.bits[block])))
    }
}
