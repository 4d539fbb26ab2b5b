//! One block on a client: its frames, and the entities that sit in it.

use super::Shown;
use crate::{
    clock::Tick,
    protocol::{Layout, Row, RowRef, each_slot},
    replication::{
        BlockHistory, Trail,
        coding::handle::{RowHandle, grown},
    },
    world::SlotIndex,
};

/// The most occupants of one slot whose last rows are kept. Each stays for two sends or more, so
/// these outlast any wait for the stream that the timeout allows.
const MAX_OCCUPANTS: usize = 256;

/// A client's snapshot buffer for one block.
#[derive(Debug, Default)]
pub(super) struct ReplicaBlock {
    pub(super) history: BlockHistory,
    /// The most events that the hooks of a frame that has been shown wait for.
    pub(super) events: u64,
    /// Whether it is among those that are drawn.
    pub(super) is_restless: bool,
    /// The entities that sit here, each after its slot of the block.
    pub(super) occupants: Vec<(u8, u32)>,
    /// By slot, for each occupant whose spawn may be yet to come: the last row that went with its frame
    /// while the next frame lacked it.
    dropped: Vec<Vec<Dropped>>,
}

#[derive(Debug, Default)]
struct Dropped {
    tick: Tick,
    epoch: u32,
    row: Row,
}

impl ReplicaBlock {
    pub(super) fn occupy(&mut self, handle: RowHandle, slot: SlotIndex) {
        self.occupants.push((handle.slot as u8, slot as u32));
        if let Some(dropped) = self.dropped.get_mut(handle.slot) {
            dropped.retain(|it| it.epoch >= handle.epoch);
        }
    }

    pub(super) fn release_row(&mut self, slot: SlotIndex) {
        self.occupants.retain(|other| other.1 != slot as u32);
    }

    /// Drops the oldest frames beyond `capacity`, but none from `keep` on. Under a budget a frame has
    /// only some rows, so one that goes may hold an entity's newest, which is never sent again.
    pub(super) fn trim(&mut self, capacity: usize, keep: Tick) {
        let frames = self.history.frames();
        let excess = frames.len().saturating_sub(capacity);
        let pairs = frames.iter().zip(frames.iter().skip(1)).take(excess);
        for (frame, next) in pairs.take_while(|(frame, _)| frame.tick < keep) {
            for slot in each_slot(frame.filled & !frame.same_occupants(next, frame.filled)) {
                let (all, epoch) = (
                    grown(&mut self.dropped, slot),
                    frame.epoch(slot).unwrap_or(0),
                );
                let known = all.iter().position(|it| it.epoch == epoch);
                if known.is_none() && all.len() == MAX_OCCUPANTS {
                    all.remove(0);
                }
                let index = known.unwrap_or(all.len());
                let dropped = grown(all, index);
                if dropped.tick <= frame.tick {
                    (dropped.tick, dropped.epoch) = (frame.tick, epoch);
                    dropped.row.set(frame.row(slot));
                }
            }
        }
        self.history.trim(capacity, keep);
    }

    /// An occupant's row from a frame that has been dropped, and that frame's tick.
    #[inline]
    fn dropped_row(&self, handle: RowHandle) -> Option<(Tick, RowRef<'_>)> {
        let mut all = self.dropped.get(handle.slot)?.iter();
        let dropped = all.find(|it| it.epoch == handle.epoch)?;
        Some((dropped.tick, dropped.row.as_ref()))
    }

    /// The rows that an occupant has had.
    #[inline]
    pub(super) fn trail<'a>(&'a self, layout: &'a Layout, shown: &'a Shown) -> Trail<'a> {
        let origin = (shown.origin.as_ref()).map(|(tick, row)| (*tick, row.as_ref()));
        let dropped = (self.dropped_row(shown.handle))
            .filter(|dropped| origin.is_some_and(|origin| origin.0 < dropped.0));
        Trail {
            layout,
            history: &self.history,
            slot: shown.handle.slot,
            epoch: shown.handle.epoch,
            origin: dropped.or(origin),
            has_moved_since_spawn: dropped.is_some(),
        }
    }

    /// An occupant's newest row that is later than `since`, and no later than `until`.
    pub(super) fn newest_row(
        &self,
        handle: RowHandle,
        since: Tick,
        until: Tick,
    ) -> Option<(Tick, RowRef<'_>)> {
        let frames = self.history.frames().iter().rev();
        let frames = frames.take_while(|frame| frame.tick > since);
        let newest = (frames.filter(|frame| frame.tick <= until))
            .find_map(|frame| Some((frame.tick, frame.row_of(handle.slot, handle.epoch)?)));
        (newest.or_else(|| self.dropped_row(handle))).filter(|it| since < it.0 && it.0 <= until)
    }
}
