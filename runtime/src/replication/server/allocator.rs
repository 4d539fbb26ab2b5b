//! Which of the server's entities sits where in the blocks that are not shared ones.

use std::{cmp::Reverse, collections::BinaryHeap};

use crate::{
    protocol::{AnyId, SLOTS},
    replication::coding::handle::{BlockId, RowHandle, View, grown},
    world::SlotIndex,
};

/// The rows of one kind and view.
#[derive(Clone, Debug, Default)]
struct RowPool {
    epochs: Vec<u32>,
    /// The index of each occupant, or of the last.
    occupants: Vec<u32>,
    /// Lowest first, so that entities crowd into few blocks.
    vacant: BinaryHeap<Reverse<usize>>,
}

/// A free-list allocator of the rows in one client's own blocks, or in the active ones. It fills the
/// lowest first, so that blocks stay dense.
#[derive(Clone, Debug, Default)]
pub(super) struct RowAllocator(Vec<RowPool>);

impl RowAllocator {
    pub(super) fn take(&mut self, id: AnyId, view: View) -> RowHandle {
        let pool = grown(&mut self.0, pool(id.kind, view));
        let position = pool.vacant.pop().map_or(pool.epochs.len(), |it| it.0);
        *grown(&mut pool.occupants, position) = id.index;
        // A slot that is filled again starts a new epoch, so an old ack cannot become its baseline.
        let epoch = grown(&mut pool.epochs, position);
        *epoch = epoch.wrapping_add(1);
        RowHandle::at(id.kind, view, position, *epoch)
    }

    /// The handle of the row that is at a position.
    #[inline]
    pub(super) fn handle(&self, kind: u16, view: View, position: usize) -> RowHandle {
        RowHandle::at(
            kind,
            view,
            position,
            self.0[pool(kind, view)].epochs[position],
        )
    }

    /// The index of each row's occupant, or of its last.
    pub(super) fn ever_taken(&self, kind: u16, view: View) -> &[u32] {
        self.0.get(pool(kind, view)).map_or(&[], |it| &it.occupants)
    }

    pub(super) fn free(&mut self, handle: RowHandle) {
        let pool = &mut self.0[pool(handle.block.kind, handle.block.view)];
        pool.vacant.push(Reverse(handle.position()));
    }

    /// Finds the server's slot of the entity in each filled slot of a block.
    #[inline]
    pub(super) fn occupants(&self, block: BlockId) -> impl Fn(usize) -> SlotIndex {
        let first = block.number as usize * SLOTS;
        let own = (block.view != View::Shared)
            .then(|| &self.0[pool(block.kind, block.view)].occupants[first..]);
        move |slot| own.map_or(first + slot, |own| own[slot] as SlotIndex)
    }
}

fn pool(kind: u16, view: View) -> usize {
    usize::from(kind) * 2 + usize::from(view == View::Owner)
}
