//! State before events: sees that a client has the rows that a call or a hook is about to read.
//!
//! A row that the client may lack is *carried*: it goes on the ordered stream, just before the event.
//! A call on another channel must not wait for that stream, so it names the rows that it needs, and
//! waits for their datagrams. A change hook waits for the events that its datagram names.

use super::{Publisher, SUBSCRIBED};
use crate::{
    clock::Tick,
    protocol::{AnyId, Causes, MAX_CAUSES, PeerId, SLOTS},
    replication::{Outlet, coding::change::Step},
    world::{Outgoing, Presence, World},
};

impl Publisher {
    /// Has the next capture record whole, whatever their intervals, the entities that an event will read.
    /// The first is its own. If no client has that, none is, or they would notice the event.
    pub(crate) fn hurry(&mut self, world: &World, ids: &[AnyId]) -> bool {
        let is_told = ids.first().is_some_and(|&id| self.is_told(world, id));
        self.urgent
            .extend(ids.iter().take(if is_told { ids.len() } else { 1 }));
        is_told
    }

    /// Does that for an item of the outbox other than a call, if it will run a hook.
    pub(crate) fn hurry_for(&mut self, world: &World, item: &Outgoing) {
        match *item {
            Outgoing::Spawned(id) | Outgoing::Despawned(id) | Outgoing::OwnerChanged(id, _) => {
                if self.has_hooks[usize::from(id.kind)] && self.hurry(world, &[id, AnyId::GAME]) {
                    self.naming.push(id);
                }
            }
            _ => drop(self.hurry(world, &[AnyId::GAME])),
        }
    }

    /// Does that for an entity that has just been captured, if a change of it will run a hook. Hooks
    /// that run on send after send are a stream and no event, and would leave nothing of an interval.
    pub(super) fn hurry_for_changes(&mut self, world: &World, id: AnyId) {
        let private = self.entity(id).private;
        let private = private.map(|(peer, handle)| (&self.subscribers[&peer].private, handle));
        let (start, mut has_fired) = (self.named.len(), false);
        for (blocks, handle) in private
            .into_iter()
            .chain([(&self.shared.blocks, self.shared.handle(id))])
        {
            let (rows, named) = ((handle.block, handle.bit()), &mut self.named);
            has_fired |= (blocks.get(handle.block))
                .is_some_and(|it| it.has_fired_hooks(&self.registry, rows, world.tick, named));
        }
        let (send, last) = (self.send, &mut self.entity(id).hooks_fired);
        let is_event = has_fired && last.replace(send).is_none_or(|it| it + 1 < send);
        match is_event && self.is_told(world, id) {
            true => self.named.extend([id, AnyId::GAME]),
            false => self.named.truncate(start),
        }
    }

    /// Whether any client has the entity, or is about to.
    fn is_told(&self, world: &World, id: AnyId) -> bool {
        match self.is_published(id) {
            true => (self.subscribers.keys()).any(|&peer| self.is_known(world, peer, id)),
            false => !world.levels().is_secret(id),
        }
    }

    /// Records whole the entities that hooks will read, and that are known only after the capture.
    pub(super) fn capture_named(&mut self, world: &mut World) {
        let registry = self.registry.clone();
        for handle in self.naming.drain(..).map(|id| self.shared.handle(id)) {
            let layout = handle.block.layout(&registry);
            let links = layout.links.iter();
            let links = links.filter(|it| !layout.conditional.contains(it));
            if let Some(row) = self.shared.row(handle) {
                registry.find_ids_in((layout, row), links, &mut self.named);
            }
        }
        // A field that this lets through may have a hook too, which adds to the list.
        while let Some(id) = self.named.pop() {
            if let Some(slot) = world.find(id)
                && (registry.kind(id.kind).view(true).fields.iter()).any(|it| it.interval > 0)
                && self.urgent.insert(id)
            {
                self.capture_block(world, &registry, id.kind, slot / SLOTS, 1 << (slot % SLOTS));
            }
        }
    }

    /// Carries the rows of those of these entities that a client may lack. Returns the count of events
    /// after which it surely has them all.
    pub(crate) fn carry(
        &mut self,
        world: &World,
        peer: PeerId,
        ids: &[AnyId],
        outlet: &mut impl Outlet,
    ) -> u64 {
        let mut events = 0;
        for &id in ids {
            let Some(changed) = self.unacknowledged_change(world, peer, id) else {
                continue;
            };
            let last = self.subscribers[&peer].recent.get(id);
            events = events.max(match last.filter(|it| it.carried.0 >= changed) {
                Some(last) => last.carried.1,
                None => {
                    self.stream_parting_row(world, peer, id, outlet);
                    // It is a change of owner to the owner that the client knows.
                    let step = Step::Owner(self.entity(id).owner);
                    self.write(world, peer, id, step, true, outlet);
                    let (send, events) = (self.send, outlet.event_count());
                    self.subscriber(peer).recent.note(id, send).carried = (send, events);
                    events
                }
            });
        }
        events
    }

    /// What a call on another channel than the main one must wait for, to see these entities.
    pub(crate) fn causes(
        &mut self,
        world: &World,
        peer: PeerId,
        ids: &[AnyId],
        outlet: &mut impl Outlet,
    ) -> Causes {
        let mut causes = Causes::default();
        for &id in ids {
            if let Some(changed) = self.unacknowledged_change(world, peer, id) {
                let is_departed =
                    world.table(id.kind).slots[id.index as usize].presence == Presence::Departed;
                // No datagram will have the row of an entity that is leaving its block.
                if is_departed
                    || self.changes_view(world, peer, id)
                    || causes.rows.len() == MAX_CAUSES
                {
                    causes.events = causes.events.max(self.carry(world, peer, &[id], outlet));
                } else {
                    causes
                        .rows
                        .push((id, Tick(changed * self.registry.send_interval)));
                    let handle = self.row_for(world, peer, id);
                    let subscriber = self.subscribers.get_mut(&peer).expect(SUBSCRIBED);
                    let row = subscriber.row(&self.shared, handle).to_row();
                    subscriber.recent.note(id, self.send).awaited = Some((handle, row, changed));
                    subscriber.awaited.push(id);
                }
            }
            let last = self.subscribers[&peer].recent.get(id);
            causes.events = causes.events.max(last.map_or(0, |it| it.lifecycle));
        }
        causes
    }

    /// Carries what the hooks of an event of `id` may read: the game, and the entities that it names, but
    /// for the `members` of the event itself.
    pub(super) fn carry_for_hooks(
        &mut self,
        world: &World,
        peer: PeerId,
        id: AnyId,
        members: &[AnyId],
        outlet: &mut impl Outlet,
    ) {
        // The row that comes with the event may run change hooks.
        let is_watched = !self.registry.kind(id.kind).view(true).watched.is_empty();
        if self.has_hooks[usize::from(id.kind)] || is_watched {
            let mut ids = std::mem::take(&mut self.named);
            ids.push(AnyId::GAME);
            self.find_named(world, peer, id, &mut ids);
            ids.retain(|other| !members.contains(other));
            self.carry(world, peer, &ids, outlet);
            ids.clear();
            self.named = ids;
        }
    }

    /// Adds an entity's parent to `ids`, and the entities in those of its fields that `peer` may see.
    pub(super) fn find_named(&self, world: &World, peer: PeerId, id: AnyId, ids: &mut Vec<AnyId>) {
        ids.extend(world.rigs.parent(id));
        let entity = self.entities[usize::from(id.kind)].get(id.index as usize);
        let Some(entity) = entity.filter(|it| it.id == Some(id)) else {
            return;
        };
        let (blocks, handle) = match entity.private.filter(|it| it.0 == peer) {
            Some((_, handle)) => (&self.subscribers[&peer].private, handle),
            None => (&self.shared.blocks, self.shared.handle(id)),
        };
        let layout = handle.block.layout(&self.registry);
        let row = blocks.get(handle.block).and_then(|block| block.row(handle));
        let Some(row) = row.filter(|_| !layout.links.is_empty()) else {
            return;
        };
        let hidden = match handle.block.is_owners() || layout.conditional.is_empty() {
            true => 0,
            false => world.hidden_fields(id.kind, id.index as usize, peer),
        };
        let is_shown = |field: &&usize| {
            let condition = layout.conditional.iter().position(|it| it == *field);
            condition.is_none_or(|bit| hidden >> bit & 1 == 0)
        };
        (self.registry).find_ids_in((layout, row), layout.links.iter().filter(is_shown), ids);
    }

    /// Carries what the change hooks of this send may read, and has those wait for it.
    pub(super) fn carry_for_changes(
        &mut self,
        world: &World,
        peer: PeerId,
        outlet: &mut impl Outlet,
    ) {
        let mut ids = std::mem::take(&mut self.named);
        let subscriber = &self.subscribers[&peer];
        let has_fired = (subscriber.backlog).fire_hooks(world, &subscriber.private, &mut ids);
        if has_fired || self.shared_hooks.0 {
            ids.extend(&self.shared_hooks.1);
            ids.retain(|&id| self.is_known(world, peer, id));
            let names_any = !ids.is_empty();
            ids.push(AnyId::GAME);
            let carried = self.carry(world, peer, &ids, outlet);
            // The spawn of one that is named may be any of the events so far.
            let events = if names_any {
                outlet.event_count()
            } else {
                carried
            };
            outlet.hold_hooks_until(events);
        }
        ids.clear();
        self.named = ids;
    }

    /// The send of an entity's last change, if a client that has the entity may lack that.
    fn unacknowledged_change(&mut self, world: &World, peer: PeerId, id: AnyId) -> Option<u64> {
        // One that it is about to lose may hold what it must not know.
        if !(self.is_known(world, peer, id) && world.sees(peer, id)) {
            return None;
        }
        if self.changes_view(world, peer, id) {
            return Some(self.send);
        }
        let handle = self.row_for(world, peer, id);
        self.subscribers[&peer].unacknowledged_change(&self.shared, handle)
    }

    /// Whether a later event of this send gives the client the entity in another view.
    fn changes_view(&self, world: &World, peer: PeerId, id: AnyId) -> bool {
        let told = self.entities[usize::from(id.kind)][id.index as usize].owner;
        let owner = world.table(id.kind).slots[id.index as usize].owner;
        self.registry.kind(id.kind).owner_view.is_some()
            && (told == Some(peer)) != (owner == Some(peer))
    }
}
