//! The last row of an owner who loses an entity in the same send as a call on it.
//!
//! What only the owner may see is as that call left it, since anything later may be for the next owner.

use super::{Publisher, SUBSCRIBED};
use crate::{
    clock::Tick,
    protocol::{AnyId, PeerId, Row},
    replication::{Outlet, coding::handle::RowHandle, server::block::Block},
    world::World,
};

/// A private row that is kept for one more send, with the values that it may yet be given.
pub(super) struct Parting {
    pub(super) peer: PeerId,
    handle: RowHandle,
    row: Option<Row>,
}

impl Publisher {
    /// Takes the private row from an entity that has changed hands, if a call may need that.
    pub(super) fn keep_parting_row(&mut self, world: &mut World, id: AnyId) {
        let Some((peer, handle)) = self.entity(id).private else {
            return;
        };
        let Some(called) = self.owners_views.get(&(id, peer)) else {
            return;
        };
        let (registry, mut fields) = (
            &self.registry,
            world.packed_exactly(id.kind, id.index as usize),
        );
        let layout = registry.kind(id.kind).view(true);
        let before = self.subscribers[&peer].private.get(handle.block);
        let is_sound = !fields.is_refused() && called.iter().all(|it| !it.1.is_refused());
        let Some(before) = before.and_then(|it| it.row(handle)).filter(|_| is_sound) else {
            return;
        };
        // A call of a part says nothing of the rest of its entity, which stays as it was last recorded.
        for (index, _) in layout
            .fields
            .iter()
            .enumerate()
            .filter(|it| it.1.default.is_some())
        {
            let newest = called.iter().rev().find_map(|(site, packed)| {
                let own = index.checked_sub(site.first_field)?;
                (own < packed.field_count()).then(|| packed.words_of(own))
            });
            fields.replace_field(index, newest.unwrap_or(layout.field(before, index)));
        }
        let mut block = Block::default();
        block.record(world, registry, handle, &fields, true);
        world.spare_packers.push(fields);
        let row = block.row(handle).map(|it| it.to_row());
        self.parting.insert(id, Parting { peer, handle, row });
        self.entity(id).private = None;
    }

    /// Sends that row, now that the client is known to go on seeing the entity.
    pub(super) fn stream_parting_row(
        &mut self,
        world: &World,
        peer: PeerId,
        id: AnyId,
        outlet: &mut impl Outlet,
    ) {
        if let Some(Parting { handle, row, .. }) =
            self.parting.get_mut(&id).filter(|it| it.peer == peer)
            && let Some(row) = row.take()
        {
            // The client's frame of this tick may become a baseline, so the server's must have the row too.
            let subscriber = self.subscribers.get_mut(&peer).expect(SUBSCRIBED);
            let block = subscriber.private.entry(handle.block);
            block.write(&self.registry, *handle, row.as_ref(), world.tick);
            // That may have been recorded on an earlier send, which the client never got.
            if let Some(changed) = block.last_change(handle.slot) {
                subscriber.backlog.note(handle.block, block, world.tick);
                subscriber.recent.note(id, self.send).awaited = Some((*handle, row, changed));
                subscriber.stream_awaited_row(world, id, outlet);
            }
        }
    }

    pub(super) fn free_parting_rows(&mut self, now: Tick) {
        for (_, Parting { peer, handle, .. }) in std::mem::take(&mut self.parting) {
            let subscriber = self.subscribers.get_mut(&peer).expect(SUBSCRIBED);
            subscriber.free_row(&self.registry, handle, now);
        }
    }
}
