//! Where the entities are whose rows have moved to active blocks.

use rustc_hash::FxHashMap;

use super::allocator::RowAllocator;
use crate::{
    clock::Tick,
    protocol::AnyId,
    replication::coding::handle::{RowHandle, View, grown},
    world::SlotIndex,
};

/// One entity's time in an active block.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stay {
    pub(super) handle: RowHandle,
    pub(super) since: Tick,
    pub(super) until: Option<Tick>,
}

/// The steady movers, which are kept together as a physics engine keeps the bodies that are awake.
#[derive(Clone, Debug, Default)]
pub(super) struct ActiveSet {
    pub(super) allocator: RowAllocator,
    /// By kind and index: one more than the position of its row, or zero.
    positions: Vec<Vec<u32>>,
    /// One that has ended is kept for as long as a rewind can reach it.
    pub(super) stays: FxHashMap<AnyId, Stay>,
}

impl ActiveSet {
    /// The position of the row of whichever entity has this slot of its table.
    #[inline]
    pub(super) fn position(&self, kind: u16, slot: SlotIndex) -> Option<usize> {
        let position = self.positions.get(usize::from(kind))?.get(slot)?;
        (*position as usize).checked_sub(1)
    }

    #[inline]
    pub(super) fn handle_at(&self, kind: u16, slot: SlotIndex) -> Option<RowHandle> {
        Some((self.allocator).handle(kind, View::Active, self.position(kind, slot)?))
    }

    pub(super) fn handle(&self, id: AnyId) -> Option<RowHandle> {
        self.position(id.kind, id.index as usize)?;
        let stay = self.stays.get(&id).filter(|it| it.until.is_none())?;
        Some(stay.handle)
    }

    pub(super) fn insert(&mut self, id: AnyId, since: Tick) -> RowHandle {
        let (handle, until) = (self.allocator.take(id, View::Active), None);
        *self.place(id) = handle.position() as u32 + 1;
        self.stays.insert(
            id,
            Stay {
                handle,
                since,
                until,
            },
        );
        handle
    }

    /// Ends an entity's stay, if it has one, and gives the row that it had.
    pub(super) fn remove(&mut self, id: AnyId, now: Tick) -> Option<RowHandle> {
        let handle = self.handle(id)?;
        self.stays.get_mut(&id)?.until = Some(now);
        *self.place(id) = 0;
        self.allocator.free(handle);
        Some(handle)
    }

    fn place(&mut self, id: AnyId) -> &mut u32 {
        grown(
            grown(&mut self.positions, id.kind.into()),
            id.index as usize,
        )
    }
}
