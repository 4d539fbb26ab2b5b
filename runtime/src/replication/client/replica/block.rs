//! One block on a client: its frames, and the entities that sit in it.

use crate::{
    clock::Tick,
    protocol::{Row, RowRef, each_slot},
    replication::{
        BlockHistory,
        coding::handle::{RowHandle, grown},
    },
    world::SlotIndex,
};

/// A client's snapshot buffer for one block.
#[derive(Debug, Default)]
pub(super) struct ReplicaBlock {
    pub(super) history: BlockHistory,
    /// The entities that sit here, each after its slot of the block. Two share one if one's spawn
    /// overtook the other's despawn.
    pub(super) occupants: Vec<(u8, u32)>,
    /// By slot: the last row that went with its frame while the next frame lacked it.
    dropped: Vec<Dropped>,
}

#[derive(Debug, Default)]
struct Dropped {
    tick: Tick,
    epoch: Option<u32>,
    row: Row,
}

impl ReplicaBlock {
    pub(super) fn occupy(&mut self, handle: RowHandle, slot: SlotIndex) {
        self.occupants.push((handle.slot as u8, slot as u32));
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
                let dropped = grown(&mut self.dropped, slot);
                if dropped.tick <= frame.tick {
                    (dropped.tick, dropped.epoch) = (frame.tick, frame.epoch(slot));
                    dropped.row.set(frame.row(slot));
                }
            }
        }
        self.history.trim(capacity, keep);
    }

    /// An occupant's row from a frame that has been dropped, and that frame's tick.
    #[inline]
    pub(super) fn dropped_row(&self, handle: RowHandle) -> Option<(Tick, RowRef<'_>)> {
        let dropped = self.dropped.get(handle.slot)?;
        (dropped.epoch == Some(handle.epoch)).then(|| (dropped.tick, dropped.row.as_ref()))
    }
}
