//! The frames that observers were sent, which the publisher lends to the world for lag compensation.

use std::sync::Arc;

use super::block::Block;
use crate::{
    replication::{
        BlockHistory,
        coding::handle::{BlockId, BlockMap, View},
    },
    world::World,
};

pub(crate) type Archive = BlockMap<Block>;

impl Archive {
    /// The block that holds the entities of `kind` from index `64 * number` on.
    pub(crate) fn history(&self, kind: u16, number: usize) -> Option<&BlockHistory> {
        Some(&self.get(BlockId::new(kind, View::Shared, number))?.history)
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
