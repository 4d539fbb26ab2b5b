//! The blocks that some client may be behind on. An idle block is not among them, and costs nothing.

use super::block::Block;
use crate::{
    clock::Tick,
    replication::coding::handle::{BlockId, BlockMap},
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

    /// Takes off the blocks that are not to be kept.
    pub(super) fn retain(
        &mut self,
        blocks: &mut BlockMap<Block>,
        is_kept: impl Fn(BlockId, &Block) -> bool,
    ) {
        self.0.retain(|&id| {
            let block = blocks.entry(id);
            block.is_listed = is_kept(id, block);
            block.is_listed
        });
    }
}
