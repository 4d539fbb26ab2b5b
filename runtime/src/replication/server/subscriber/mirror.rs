//! Copies the rows that one client may see from the shared blocks into its filtered ones.

use super::Subscriber;
use crate::{
    protocol::{PeerId, SLOTS, Slots, each_slot},
    replication::{
        coding::handle::{BlockId, BlockMap, RowHandle, View},
        server::block::Block,
    },
    world::World,
};

impl Subscriber {
    /// Brings the filtered blocks of one kind up to date. Returns how many fields they hide.
    pub(in crate::replication) fn mirror(
        &mut self,
        world: &World,
        shared: &BlockMap<Block>,
        peer: PeerId,
        kind: u16,
    ) -> u32 {
        let layout = &world.registry.kind(kind).observer_view;
        let mut hidden = 0;
        for number in 0..self.private.all(kind, View::Filtered).len() {
            let block = BlockId::new(kind, View::Filtered, number);
            if layout.conditional.is_empty() {
                self.copy_changes(world, shared.all(kind, View::Shared), block);
                continue;
            }
            for slot in 0..SLOTS {
                let newest = self.private.entry(block).history.newest();
                if let Some(epoch) = newest.and_then(|frame| frame.epoch(slot)) {
                    hidden += self.refresh(world, shared, peer, RowHandle { block, slot, epoch });
                }
            }
        }
        hidden
    }

    /// Brings one filtered row up to date, or fills it. Returns how many fields it hides.
    pub(in crate::replication) fn refresh(
        &mut self,
        world: &World,
        shared: &BlockMap<Block>,
        peer: PeerId,
        handle: RowHandle,
    ) -> u32 {
        let kind = handle.block.kind;
        let from = self.allocator.occupants(handle.block)(handle.slot);
        let source = shared.all(kind, View::Shared)[from / SLOTS]
            .history
            .newest();
        let source = source.expect("a published entity has a row");
        self.row.set(source.row(from % SLOTS));
        let hidden = world.hidden_fields(kind, from, peer);
        let layout = handle.block.layout(&world.registry);
        self.row.conceal(layout, hidden);
        let id = world.table(kind).slots[from].id;
        self.disclosures.record(world, id, Some(hidden));
        let block = self.private.entry(handle.block);
        block.write(&world.registry, handle, self.row.as_ref(), world.tick);
        self.backlog.note(handle.block, block, world.tick);
        hidden.count_ones()
    }

    fn copy_changes(&mut self, world: &World, sources: &[Block], id: BlockId) {
        let (block, now) = (self.private.entry(id), world.tick);
        let occupant = self.allocator.occupants(id);
        let older = block.filled() & !block.spawned_on(now);
        let mut rows = [None; SLOTS];
        let mut changed: Slots = 0;
        for slot in each_slot(older) {
            let from = occupant(slot);
            let frame = sources[from / SLOTS].changes_on(now);
            if let Some(frame) = frame.filter(|frame| frame.changed >> (from % SLOTS) & 1 == 1) {
                rows[slot] = Some(frame.row(from % SLOTS));
                changed |= 1 << slot;
            }
        }
        drop(occupant);
        if changed != 0 {
            let frame = block.change(&world.registry, id, changed, now);
            for (slot, row) in rows.into_iter().enumerate() {
                if let Some(row) = row {
                    frame.set_row(slot, row);
                }
            }
            self.backlog.note(id, block, now);
        }
    }
}
