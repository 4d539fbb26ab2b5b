//! The recent quantised states of a block of entities. They serve as baselines for deltas.

use std::collections::VecDeque;

use super::{Blob, Layout, RowRef};
use crate::clock::Tick;

/// The slots of a block.
pub(crate) const SLOTS: usize = 64;

/// A set of a block's slots, a bit each.
pub(crate) type Slots = u64;

/// The members of a set of slots, lowest first.
#[inline]
pub(crate) fn each_slot(mut slots: Slots) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let slot = (slots != 0).then(|| slots.trailing_zeros() as usize);
        slots &= slots.wrapping_sub(1);
        slot
    })
}

/// The rows of a block at one tick.
#[derive(Clone, Debug, Default)]
pub(crate) struct Frame {
    pub(crate) tick: Tick,
    /// The slots that hold a row.
    pub(crate) filled: Slots,
    /// The rows that have changed since their spawn, and so travel in datagrams. The server only.
    pub(crate) streamed: Slots,
    /// The rows that changed on this tick. The server only.
    pub(crate) changed: Slots,
    /// The block has changed on every send since this tick, up to its latest change.
    pub(crate) moving_since: Tick,
    /// Tells the successive occupants of each slot apart.
    epochs: Vec<u32>,
    words: Vec<u32>,
    blobs: Vec<Blob>,
    lane_count: usize,
    blob_count: usize,
}

impl Frame {
    /// Empties the frame, and keeps its memory.
    pub(crate) fn reset(&mut self, layout: &Layout, tick: Tick) {
        (self.tick, self.filled, self.streamed, self.changed) = (tick, 0, 0, 0);
        (self.lane_count, self.blob_count) = (layout.lanes.len(), layout.blobs.len());
        self.moving_since = Tick(0);
        self.epochs.clear();
        self.words.clear();
        self.blobs.clear();
    }

    /// Takes the rows of `other`, and keeps its own tick.
    pub(crate) fn copy_rows(&mut self, other: &Frame) {
        (self.filled, self.streamed) = (other.filled, other.streamed);
        self.moving_since = other.moving_since;
        self.epochs.clone_from(&other.epochs);
        self.words.clone_from(&other.words);
        self.blobs.clone_from(&other.blobs);
    }

    #[inline]
    pub(crate) fn epoch(&self, slot: usize) -> Option<u32> {
        (self.filled >> slot & 1 == 1).then(|| self.epochs[slot])
    }

    /// The row of one occupant of a slot, if this frame has it.
    #[inline]
    pub(crate) fn row_of(&self, slot: usize, epoch: u32) -> Option<RowRef<'_>> {
        (self.epoch(slot) == Some(epoch)).then(|| self.row(slot))
    }

    /// Those of `slots` that hold the same occupant here and in `other`.
    pub(crate) fn same_occupants(&self, other: &Frame, slots: Slots) -> Slots {
        let both = slots & self.filled & other.filled;
        if self.epochs == other.epochs {
            return both;
        }
        let replaced = each_slot(both).filter(|&slot| self.epochs[slot] != other.epochs[slot]);
        replaced.fold(both, |same, slot| same & !(1 << slot))
    }

    #[inline]
    pub(crate) fn row(&self, slot: usize) -> RowRef<'_> {
        RowRef {
            words: &self.words[slot * self.lane_count..][..self.lane_count],
            blobs: &self.blobs[slot * self.blob_count..][..self.blob_count],
        }
    }

    #[inline]
    pub(crate) fn word(&self, slot: usize, lane: usize) -> u32 {
        self.words[slot * self.lane_count + lane]
    }

    #[inline]
    pub(crate) fn set_word(&mut self, slot: usize, lane: usize, word: u32) {
        self.words[slot * self.lane_count + lane] = word;
    }

    pub(crate) fn blobs_mut(&mut self, slot: usize) -> &mut [Blob] {
        &mut self.blobs[slot * self.blob_count..][..self.blob_count]
    }

    /// Gives a slot to a new occupant, whose row is all zeros.
    pub(crate) fn fill(&mut self, slot: usize, epoch: u32) {
        if slot >= self.epochs.len() {
            self.epochs.resize(slot + 1, 0);
            self.words.resize((slot + 1) * self.lane_count, 0);
            self.blobs
                .resize((slot + 1) * self.blob_count, Blob::default());
        }
        self.words[slot * self.lane_count..][..self.lane_count].fill(0);
        self.epochs[slot] = epoch;
        self.filled |= 1 << slot;
    }

    /// Writes the row of a filled slot.
    #[inline]
    pub(crate) fn set_row(&mut self, slot: usize, row: RowRef<'_>) {
        self.words[slot * self.lane_count..][..self.lane_count].copy_from_slice(row.words);
        self.blobs_mut(slot).clone_from_slice(row.blobs);
    }

    pub(crate) fn vacate(&mut self, slot: usize) {
        self.blobs_mut(slot).fill(Blob::default());
        self.filled &= !(1 << slot);
        self.streamed &= self.filled;
        self.changed &= self.filled;
    }
}

/// The frames of one block, oldest first.
///
/// A block gains a frame only when it changes, and frames are counted rather than timed out. So
/// an idle block keeps its baseline for ever, and wakes with a small delta.
#[derive(Clone, Debug, Default)]
pub(crate) struct Track {
    frames: VecDeque<Frame>,
    /// Frames that have been dropped, kept for their memory.
    spare: Vec<Frame>,
}

impl Track {
    pub(crate) fn frames(&self) -> &VecDeque<Frame> {
        &self.frames
    }

    #[inline]
    pub(crate) fn newest(&self) -> Option<&Frame> {
        self.frames.back()
    }

    /// The frame recorded on exactly this tick.
    pub(crate) fn at(&self, tick: Tick) -> Option<&Frame> {
        self.search(tick).ok().map(|index| &self.frames[index])
    }

    /// The frame of `tick`, which starts as a copy of the newest. Keeps at most `capacity` frames.
    #[inline]
    pub(crate) fn record(&mut self, layout: &Layout, tick: Tick, capacity: usize) -> &mut Frame {
        if self.newest().is_none_or(|newest| newest.tick != tick) {
            self.trim(capacity - 1, tick);
            let mut frame = self.blank(layout, tick);
            if let Some(newest) = self.newest() {
                frame.copy_rows(newest);
            }
            self.frames.push_back(frame);
        }
        self.frames.back_mut().expect("a frame was just recorded")
    }

    /// An empty frame, to fill and then [`merge`](Self::merge).
    pub(crate) fn blank(&mut self, layout: &Layout, tick: Tick) -> Frame {
        let mut frame = self.spare.pop().unwrap_or_default();
        frame.reset(layout, tick);
        frame
    }

    /// Stores a frame, or adds its rows to the one already stored for its tick.
    pub(crate) fn merge(&mut self, frame: Frame) {
        match self.search(frame.tick) {
            Err(index) => self.frames.insert(index, frame),
            Ok(index) => {
                let stored = &mut self.frames[index];
                for slot in each_slot(frame.filled & !stored.filled) {
                    stored.fill(slot, frame.epochs[slot]);
                    stored.set_row(slot, frame.row(slot));
                }
                self.spare.push(frame);
            }
        }
    }

    /// Drops the oldest frames beyond `capacity`, but none from `keep` on.
    pub(crate) fn trim(&mut self, capacity: usize, keep: Tick) {
        while self.frames.len() > capacity && self.frames[0].tick < keep {
            self.spare.extend(self.frames.pop_front());
        }
    }

    fn search(&self, tick: Tick) -> Result<usize, usize> {
        // The frames asked for are nearly always among the newest few.
        match self.frames.iter().rposition(|frame| frame.tick <= tick) {
            Some(index) if self.frames[index].tick == tick => Ok(index),
            Some(index) => Err(index + 1),
            None => Err(0),
        }
    }
}
