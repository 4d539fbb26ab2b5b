//! Copies the rows that one client may see from the shared blocks into its filtered ones.

use super::{Commons, Subscriber};
use crate::{
    protocol::{PeerId, SLOTS, Slots, each_slot},
    replication::{
        Archive,
        coding::handle::{BlockId, RowHandle, View},
    },
    world::World,
};

impl Subscriber {
    /// Brings the filtered blocks up to date, given for each kind whether it is filtered, and the last
    /// send on which it changed.
    pub(in crate::replication) fn mirror(
        &mut self,
        world: &World,
        commons: Commons<'_>,
        peer: PeerId,
        (filtered, changed_on): (&[bool], &[u64]),
    ) {
        self.hidden_fields = 0;
        for (kind, info) in (0..).zip(&world.registry.kinds) {
            let may_differ = || {
                Some(changed_on[usize::from(kind)]) > self.mirrored_on
                    || !info.observer_view.conditional.is_empty()
            };
            if filtered[usize::from(kind)] && may_differ() {
                self.hidden_fields += self.mirror_kind(world, commons.archive, peer, kind);
            }
        }
        self.mirrored_on = Some(commons.send);
    }

    /// Returns how many fields the kind's blocks hide.
    fn mirror_kind(&mut self, world: &World, shared: &Archive, peer: PeerId, kind: u16) -> u32 {
        let layout = &world.registry.kind(kind).observer_view;
        let mut hidden = 0;
        for number in 0..self.private.all(kind, View::Filtered).len() {
            let block = BlockId::new(kind, View::Filtered, number);
            if layout.conditional.is_empty() {
                self.copy_changes(world, shared, block);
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
        shared: &Archive,
        peer: PeerId,
        handle: RowHandle,
    ) -> u32 {
        let kind = handle.block.kind;
        let from = self.allocator.occupants(handle.block)(handle.slot);
        let (source, slot) = shared.locator(kind)(from);
        let source = source.history.newest();
        self.row
            .set(source.expect("a published entity has a row").row(slot));
        let hidden = world.hidden_fields(kind, from, peer);
        let layout = handle.block.layout(&world.registry);
        self.row.conceal(layout, hidden);
        let id = world.table(kind).slots[from].id;
        self.disclosures.record(world, id, Some(hidden));
        let block = self.private.entry(handle.block);
        block.skipped = skipped(world, self.mirrored_on);
        block.write(&world.registry, handle, self.row.as_ref(), world.tick);
        self.backlog.note(handle.block, block, world.tick);
        hidden.count_ones()
    }

    fn copy_changes(&mut self, world: &World, shared: &Archive, id: BlockId) {
        // A client that has just been introduced has every row as it is now.
        let Some(since) = self.mirrored_on else {
            return;
        };
        let (block, now) = (self.private.entry(id), world.tick);
        let (occupant, locate) = (self.allocator.occupants(id), shared.locator(id.kind));
        let is_changed = |slot| {
            let (source, from) = locate(occupant(slot));
            Slots::from(source.row_changes[from] > since) << slot
        };
        let mut changed = each_slot(block.filled()).fold(0, |set, slot| set | is_changed(slot));
        let source = |slot: usize| {
            let (source, from) = locate(occupant(slot));
            (
                source
                    .history
                    .newest()
                    .expect("a published entity has a row"),
                from,
            )
        };
        // One that has come into view since may have brought that change with it.
        if let Some(newest) = block.history.newest() {
            for slot in each_slot(changed & !newest.streamed) {
                let (source, from) = source(slot);
                changed &= !(Slots::from(newest.row(slot) == source.row(from)) << slot);
            }
        }
        if changed != 0 {
            block.skipped = skipped(world, self.mirrored_on);
            let frame = block.change(&world.registry, id, changed, now);
            frame.gather(changed, source);
            self.backlog.note(id, block, now);
        }
    }
}

/// How many sends have gone by between the last mirroring and this one.
fn skipped(world: &World, mirrored_on: Option<u64>) -> u64 {
    let send = world.tick.0 / world.registry.send_interval;
    mirrored_on.map_or(0, |last| send.saturating_sub(last + 1))
}
