//! The recent quantised states of a block of entities. They serve as baselines for deltas.

use std::collections::VecDeque;

use crate::{
    clock::Tick,
    protocol::{Blob, Layout, RowRef, Slots, copy_lanes, each_slot},
};

/// Words that follow a frame's last row, so that lanes can always be read four at a time.
const SLACK: usize = 3;
/// Copying more rows than this one by one takes longer than copying all of a frame's.
const MAX_SPARSE_ROWS: u32 = 16;

/// The rows of a block at one tick.
#[derive(Clone, Debug, Default)]
pub(crate) struct BlockSnapshot {
    pub(crate) tick: Tick,
    /// The slots that hold a row.
    pub(crate) filled: Slots,
    /// The rows that have changed since their spawn, and so travel in datagrams. The server only.
    pub(super) streamed: Slots,
    /// The rows that changed on this tick. The server only.
    pub(crate) changed: Slots,
    /// The slots that were emptied on this tick, and still have their last lanes. The server only.
    departed: Slots,
    /// The block has changed on every send since this tick, up to its latest change.
    pub(super) moving_since: Tick,
    /// Tells the successive occupants of each slot apart.
    epochs: Vec<u32>,
    /// The tick on which a slot was last filled. Two frames that share it share their occupants.
    filled_on: Option<Tick>,
    words: Vec<u32>,
    blobs: Vec<Blob>,
    lane_count: usize,
    blob_count: usize,
}

impl BlockSnapshot {
    /// Empties the frame, and keeps its memory.
    pub(crate) fn reset(&mut self, layout: &Layout, tick: Tick) {
        (self.tick, self.filled, self.streamed, self.changed) = (tick, 0, 0, 0);
        (self.lane_count, self.blob_count) = (layout.lanes.len(), layout.blobs.len());
        (self.moving_since, self.departed) = (Tick(0), 0);
        self.blobs.clear();
    }

    /// Takes the occupants of `other`, and at least these of their `rows`. It keeps its own tick.
    pub(super) fn copy_rows(&mut self, other: &BlockSnapshot, rows: Slots) {
        self.epochs.clone_from(&other.epochs);
        self.words.resize(other.words.len(), 0);
        self.copy_changes(other, rows);
    }

    /// The same, for a frame that has those occupants already.
    #[inline]
    fn copy_changes(&mut self, other: &BlockSnapshot, rows: Slots) {
        (self.filled, self.streamed) = (other.filled, other.streamed);
        (self.moving_since, self.filled_on) = (other.moving_since, other.filled_on);
        if other.blob_count > 0 {
            self.blobs.clone_from(&other.blobs);
        }
        if rows.count_ones() > MAX_SPARSE_ROWS {
            self.words.copy_from_slice(&other.words);
        } else {
            each_slot(rows).for_each(|slot| self.set_lanes(slot, other.lanes(slot)));
        }
    }

    #[inline]
    pub(crate) fn epoch(&self, slot: usize) -> Option<u32> {
        (self.filled >> slot & 1 == 1).then(|| self.epochs[slot])
    }

    /// The row of one occupant of a slot, if this frame has it.
    #[inline(always)]
    pub(crate) fn row_of(&self, slot: usize, epoch: u32) -> Option<RowRef<'_>> {
        (self.epoch(slot) == Some(epoch)).then(|| self.row(slot))
    }

    /// The last row of an occupant that left on this tick. Its blobs are empty.
    pub(crate) fn last_row_of(&self, slot: usize, epoch: u32) -> Option<RowRef<'_>> {
        (self.departed >> slot & 1 == 1 && self.epochs[slot] == epoch).then(|| self.row(slot))
    }

    /// Those of `slots` that hold the same occupant here and in `other`.
    pub(super) fn same_occupants(&self, other: &BlockSnapshot, slots: Slots) -> Slots {
        let both = slots & self.filled & other.filled;
        if self.filled_on == other.filled_on {
            return both;
        }
        let replaced = each_slot(both).filter(|&slot| self.epochs[slot] != other.epochs[slot]);
        replaced.fold(both, |same, slot| same & !(1 << slot))
    }

    #[inline]
    pub(crate) fn row(&self, slot: usize) -> RowRef<'_> {
        RowRef {
            words: self.lanes(slot),
            blobs: &self.blobs[slot * self.blob_count..][..self.blob_count],
        }
    }

    #[inline]
    pub(crate) fn lanes(&self, slot: usize) -> &[u32] {
        &self.words[slot * self.lane_count..][..self.lane_count]
    }

    #[inline]
    pub(super) fn set_lanes(&mut self, slot: usize, words: &[u32]) {
        let start = slot * self.lane_count;
        copy_lanes(&mut self.words[start..][..self.lane_count], words);
    }

    /// Four words of a row from `lane` on. Those past its last lane mean nothing.
    #[inline]
    pub(super) fn quad(&self, slot: usize, lane: usize) -> [u32; 4] {
        let start = slot * self.lane_count + lane;
        (self.words[start..start + 4].try_into()).expect("it is four long")
    }

    /// The lanes of all rows, end to end.
    #[inline]
    pub(super) fn words(&self) -> &[u32] {
        &self.words
    }

    /// The same, and how many a row has.
    #[inline]
    pub(super) fn words_mut(&mut self) -> (&mut [u32], usize) {
        (&mut self.words, self.lane_count)
    }

    pub(super) fn blobs_mut(&mut self, slot: usize) -> &mut [Blob] {
        &mut self.blobs[slot * self.blob_count..][..self.blob_count]
    }

    /// Gives a slot to a new occupant, whose row is all zeros.
    pub(crate) fn fill(&mut self, slot: usize, epoch: u32) {
        let slots = self.epochs.len().max(slot + 1);
        self.epochs.resize(slots, 0);
        self.words.resize(slots * self.lane_count + SLACK, 0);
        (self.blobs).resize(slots * self.blob_count, Blob::default());
        self.filled_on = Some(self.tick);
        self.words[slot * self.lane_count..][..self.lane_count].fill(0);
        self.epochs[slot] = epoch;
        self.filled |= 1 << slot;
    }

    /// Writes the row of a filled slot.
    #[inline]
    pub(super) fn set_row(&mut self, slot: usize, row: RowRef<'_>) {
        self.set_lanes(slot, row.words);
        if self.blob_count > 0 {
            self.blobs_mut(slot).clone_from_slice(row.blobs);
        }
    }

    /// Writes each of these filled `slots` from the slot of another frame.
    #[inline]
    pub(super) fn gather<'a>(&mut self, slots: Slots, source: impl Fn(usize) -> (&'a Self, usize)) {
        let (words, lanes) = (&mut self.words[..], self.lane_count);
        for slot in each_slot(slots) {
            let (frame, from) = source(slot);
            copy_lanes(
                &mut words[slot * lanes..][..lanes],
                &frame.words[from * lanes..][..lanes],
            );
        }
        for slot in each_slot(if self.blob_count > 0 { slots } else { 0 }) {
            let (frame, from) = source(slot);
            self.blobs_mut(slot).clone_from_slice(frame.row(from).blobs);
        }
    }

    pub(crate) fn vacate(&mut self, slot: usize) {
        self.blobs_mut(slot).fill(Blob::default());
        self.filled &= !(1 << slot);
        self.departed |= 1 << slot;
        self.streamed &= self.filled;
        self.changed &= self.filled;
    }
}

/// A snapshot buffer: the frames of one block, oldest first.
///
/// A block gains a frame only when it changes, and frames are counted rather than timed out. So
/// an idle block keeps its baseline for ever, and wakes with a small delta.
#[derive(Clone, Debug, Default)]
pub(crate) struct BlockHistory {
    frames: VecDeque<BlockSnapshot>,
    /// The tick of each, so that a search need not read them.
    ticks: VecDeque<Tick>,
    /// Frames that have been dropped, kept for their memory.
    spare: Vec<BlockSnapshot>,
}

impl BlockHistory {
    pub(crate) fn frames(&self) -> &VecDeque<BlockSnapshot> {
        &self.frames
    }

    #[inline]
    pub(crate) fn newest(&self) -> Option<&BlockSnapshot> {
        self.frames.back()
    }

    /// The frame recorded on exactly this tick.
    pub(crate) fn at(&self, tick: Tick) -> Option<&BlockSnapshot> {
        self.search(tick).ok().map(|index| &self.frames[index])
    }

    /// The newest frame up to `tick`, and the one after it.
    pub(super) fn around(&self, tick: Tick) -> Option<[&BlockSnapshot; 2]> {
        let index = self.ticks.iter().rposition(|&other| other <= tick)?;
        Some([&self.frames[index], self.frames.get(index + 1)?])
    }

    /// The frame of this tick, and the rows that have changed after it. The server only.
    pub(super) fn changes_since(&self, tick: Tick) -> Option<(&BlockSnapshot, Slots)> {
        let mut changed = 0;
        for frame in self.frames.iter().rev() {
            if frame.tick <= tick {
                return (frame.tick == tick).then_some((frame, changed));
            }
            changed |= frame.changed;
        }
        None
    }

    /// The frame of `tick`, which starts as a copy of the newest, but for the rows that the caller
    /// is about to `overwrite`. Keeps as many frames as the layout says.
    #[inline]
    pub(crate) fn record(
        &mut self,
        layout: &Layout,
        tick: Tick,
        overwrite: Slots,
    ) -> &mut BlockSnapshot {
        if self.newest().is_none_or(|newest| newest.tick != tick) {
            self.trim(layout.frames_kept - 1, tick);
            let mut frame = self.blank(layout, tick);
            match self.newest() {
                // The frame is an old one of this block, and rows that never changed are in it still.
                Some(newest) if frame.filled_on == newest.filled_on => {
                    frame.copy_changes(newest, newest.streamed & !overwrite);
                }
                Some(newest) => frame.copy_rows(newest, newest.filled),
                None => {}
            }
            self.frames.push_back(frame);
            self.ticks.push_back(tick);
        }
        self.frames.back_mut().expect("a frame was just recorded")
    }

    /// An empty frame, to fill and then [`merge`](Self::merge).
    pub(super) fn blank(&mut self, layout: &Layout, tick: Tick) -> BlockSnapshot {
        let mut frame = self.spare.pop().unwrap_or_default();
        frame.reset(layout, tick);
        frame
    }

    /// Stores a frame, or adds its rows to the one already stored for its tick.
    pub(super) fn merge(&mut self, frame: BlockSnapshot) {
        match self.search(frame.tick) {
            Err(index) => {
                self.ticks.insert(index, frame.tick);
                self.frames.insert(index, frame);
            }
            Ok(index) => {
                let stored = &mut self.frames[index];
                // A row from the stream does not say how long its block has been moving.
                stored.moving_since = stored.moving_since.min(frame.moving_since);
                for slot in each_slot(frame.filled & !stored.filled) {
                    stored.fill(slot, frame.epochs[slot]);
                    stored.set_row(slot, frame.row(slot));
                }
                self.spare.push(frame);
            }
        }
    }

    /// Drops the oldest frames beyond `capacity`, but none from `keep` on.
    #[inline]
    pub(crate) fn trim(&mut self, capacity: usize, keep: Tick) {
        while self.frames.len() > capacity && self.ticks[0] < keep {
            self.ticks.pop_front();
            self.spare.extend(self.frames.pop_front());
        }
    }

    /// Frees all the frames but the newest, and that of `tick`.
    pub(super) fn shrink_to_newest_and(&mut self, tick: Option<Tick>) {
        let kept = [tick, self.ticks.back().copied()];
        self.frames.retain(|it| kept.contains(&Some(it.tick)));
        self.ticks.retain(|&it| kept.contains(&Some(it)));
        self.frames.shrink_to_fit();
        self.ticks.shrink_to_fit();
        self.spare = Vec::new();
    }

    fn search(&self, tick: Tick) -> Result<usize, usize> {
        // The frames asked for are nearly always among the newest few.
        match self.ticks.iter().rposition(|&other| other <= tick) {
            Some(index) if self.ticks[index] == tick => Ok(index),
            Some(index) => Err(index + 1),
            None => Err(0),
        }
    }
}
