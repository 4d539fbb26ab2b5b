//! The frames that observers were sent, which the publisher lends to the world for lag compensation.

use std::sync::Arc;

use super::{active_set::ActiveSet, block::Block};
use crate::{
    clock::Tick,
    protocol::{AnyId, RowRef, SLOTS, TypeRegistry},
    replication::{
        BlockHistory,
        coding::handle::{BlockId, BlockMap, RowHandle, View},
    },
    world::{SlotIndex, World},
};

/// The shared and active blocks.
///
/// Each entity has a slot in a shared block, by its index. While it is in the active set, that slot only
/// says that it exists.
#[derive(Clone, Debug, Default)]
pub(crate) struct Archive {
    pub(super) blocks: BlockMap<Block>,
    pub(super) active: ActiveSet,
    /// The blocks that have gained a frame since they last shrank.
    awake: Vec<BlockId>,
}

impl Archive {
    /// The block that holds the entities of `kind` from index `64 * number` on.
    pub(crate) fn history(&self, kind: u16, number: usize) -> Option<&BlockHistory> {
        Some(
            &self
                .blocks
                .get(BlockId::new(kind, View::Shared, number))?
                .history,
        )
    }

    /// The frames in which an entity was recorded at a `position`, and its slot and epoch there.
    pub(crate) fn frames_of(
        &self,
        id: AnyId,
        position: f64,
    ) -> Option<(&BlockHistory, usize, u32)> {
        let tick = Tick::reached_at(position);
        let stay = (self.active.stays.get(&id))
            .filter(|it| it.since <= tick && it.until.is_none_or(|until| tick < until));
        let handle = stay.map_or(RowHandle::shared(id), |it| it.handle);
        Some((
            &self.blocks.get(handle.block)?.history,
            handle.slot,
            handle.epoch,
        ))
    }

    /// Where an entity is recorded now.
    #[inline]
    pub(super) fn handle(&self, id: AnyId) -> RowHandle {
        self.active.handle(id).unwrap_or(RowHandle::shared(id))
    }

    pub(super) fn row(&self, handle: RowHandle) -> Option<RowRef<'_>> {
        self.blocks.get(handle.block)?.row(handle)
    }

    /// Finds the block and slot in which the entity in each slot of a kind's table is recorded.
    #[inline]
    pub(super) fn locator<'a>(&'a self, kind: u16) -> impl Fn(SlotIndex) -> (&'a Block, usize) {
        let [shared, active] = [View::Shared, View::Active].map(|view| self.blocks.all(kind, view));
        move |slot| match (!active.is_empty()).then(|| self.active.position(kind, slot)) {
            Some(Some(position)) => (&active[position / SLOTS], position % SLOTS),
            _ => (&shared[slot / SLOTS], slot % SLOTS),
        }
    }

    /// A block that may be about to gain a frame.
    #[inline]
    pub(super) fn wake(&mut self, id: BlockId) -> &mut Block {
        let block = self.blocks.entry(id);
        if !std::mem::replace(&mut block.is_awake, true) {
            self.awake.push(id);
        }
        block
    }

    /// Empties the rows of an entity that has despawned.
    pub(super) fn vacate(&mut self, registry: &TypeRegistry, id: AnyId, now: Tick) {
        let shared = RowHandle::shared(id);
        for handle in self.active.remove(id, now).into_iter().chain([shared]) {
            self.wake(handle.block).vacate(registry, handle, now);
        }
        let activity = &mut self.blocks.entry(shared.block).activity;
        activity.promoted &= !shared.bit();
        activity.overlapping &= !shared.bit();
    }

    /// Frees the history of the blocks that have been at rest for longer than any rewind reaches, and on
    /// which no client is behind.
    pub(super) fn shrink(&mut self, registry: &TypeRegistry, send: u64) {
        self.awake.retain(|&id| {
            let block = self.blocks.entry(id);
            let is_recent = block.newest.send + id.layout(registry).frames_kept as u64 > send;
            block.is_awake = is_recent || block.is_listed;
            if !block.is_awake {
                block.shrink();
            }
            block.is_awake
        });
    }
}

/// What a server's world keeps for lag compensation.
#[derive(Default)]
pub(crate) struct Rewindable {
    /// It is here between sends. Each peer's [`Disclosures`](super::Disclosures) come and go with it.
    pub(crate) archive: Option<Arc<Archive>>,
    /// In ticks.
    pub(crate) max_rewind: f64,
}

impl World {
    /// The earliest position that a rewind may look at, in ticks.
    pub(crate) fn rewind_limit(&self) -> f64 {
        (self.tick.position() - self.state::<Rewindable>().max_rewind).max(0.0)
    }
}
