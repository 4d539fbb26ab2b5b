//! The blocks that some client may be behind on. An idle block is not among them, and costs nothing.

use super::block::Block;
use crate::{
    clock::Tick,
    protocol::AnyId,
    replication::coding::handle::{BlockId, BlockMap},
    world::World,
};

/// A dirty list of blocks. It is in order, with the blocks of the owner's view first.
#[derive(Debug, Default)]
pub(super) struct Backlog(Vec<BlockId>);

impl Backlog {
    pub(super) fn ids(&self) -> &[BlockId] {
        &self.0
    }

    /// Lists a block, if a row of it has changed on this tick.
    #[inline]
    pub(super) fn note(&mut self, id: BlockId, block: &mut Block, now: Tick) {
        if !block.is_listed && block.changes_on(now).is_some() {
            block.is_listed = true;
            let order = |id: BlockId| (!id.is_owners(), id);
            let index = self.0.partition_point(|&other| order(other) < order(id));
            self.0.insert(index, id);
        }
    }

    /// Whether a field with a change hook has changed on the world's tick. Adds the entities that
    /// such fields now name to `named`.
    pub(super) fn fire_hooks(
        &self,
        world: &World,
        blocks: &BlockMap<Block>,
        named: &mut Vec<AnyId>,
    ) -> bool {
        let mut has_fired = false;
        for &id in &self.0 {
            if !id.layout(&world.registry).watched.is_empty()
                && let Some(block) = blocks.get(id)
            {
                has_fired |= block.has_fired_hooks(&world.registry, (id, !0), world.tick, named);
            }
        }
        has_fired
    }

    /// Takes off the blocks that are not to be kept.
    pub(super) fn retain(
        &mut self,
        blocks: &mut BlockMap<Block>,
        mut is_kept: impl FnMut(BlockId, &mut Block) -> bool,
    ) {
        self.0.retain(|&id| {
            let block = blocks.entry(id);
            block.is_listed = is_kept(id, block);
            block.is_listed
        });
    }
}
