//! Tells each client, on its ordered stream, of the entities that come, go and change hands.

use rustc_hash::FxHashSet;

use super::{Published, Publisher};
use crate::{
    protocol::{AnyId, PeerId},
    replication::{
        Outlet, Subscriber,
        coding::{
            change::{Spawn, Step},
            handle::{RowHandle, View},
        },
    },
    world::{Outgoing, World},
};

impl Publisher {
    /// Whether the entity's spawn has gone out, and its despawn has not.
    pub(crate) fn is_published(&self, id: AnyId) -> bool {
        is_published(&self.entities, id)
    }

    /// Whether a client that has been introduced has the entity.
    pub(crate) fn is_known(&self, world: &World, peer: PeerId, id: AnyId) -> bool {
        match self.subscribers.get(&peer) {
            Some(subscriber) => Self::has(&self.entities, &self.filtered, world, subscriber, id),
            // One who is away has kept what they own of a server-only layer.
            None => {
                self.is_published(id) && (!world.levels().is_secret(id) || world.sees(peer, id))
            }
        }
    }

    /// The same, for one that is connected.
    pub(super) fn has(
        entities: &[Vec<Published>],
        filtered: &[bool],
        world: &World,
        subscriber: &Subscriber,
        id: AnyId,
    ) -> bool {
        match filtered[usize::from(id.kind)] {
            true => subscriber.known.contains_key(&id),
            false => is_published(entities, id) && !world.levels().is_secret(id),
        }
    }

    /// Tells a client of the roots that have `left` its interest, and of those that have `entered`.
    pub(crate) fn adjust(
        &mut self,
        world: &World,
        peer: PeerId,
        left: &[AnyId],
        entered: &[AnyId],
        outlet: &mut impl Outlet,
    ) {
        if !self.newly_filtered.is_empty() {
            self.start_filtering(world, peer, outlet);
        }
        if self.is_starting_to_filter {
            return;
        }
        let mut rig = std::mem::take(&mut self.rig);
        for &root in left {
            rig.clear();
            rig.extend(world.rigs.members(root));
            for &id in rig.iter().rev() {
                if self.is_known(world, peer, id) {
                    self.tell_leave(world, peer, id, outlet);
                }
            }
        }
        self.rig = rig;
        for root in self.named_first(world, peer, entered) {
            self.reveal(world, peer, root, outlet);
        }
    }

    /// Moves a client that has every entity of the newly filtered kinds to blocks of its own.
    fn start_filtering(&mut self, world: &World, peer: PeerId, outlet: &mut impl Outlet) {
        let entities = self.entities.iter().flatten();
        let filtered =
            entities.filter_map(|it| it.id.filter(|id| self.newly_filtered.contains(&id.kind)));
        for id in filtered.collect::<Vec<_>>() {
            match world.sees(peer, id) {
                true => self.tell_new_row(world, peer, id, outlet),
                false => self.tell_leave(world, peer, id, outlet),
            }
        }
    }

    /// Tells a client where the rows of an entity that it has will be from now on.
    pub(super) fn tell_new_row(
        &mut self,
        world: &World,
        peer: PeerId,
        id: AnyId,
        outlet: &mut impl Outlet,
    ) {
        self.carry_for_hooks(world, peer, id, &[id], outlet);
        let step = Step::Owner(self.entity(id).owner);
        self.tell(world, peer, id, step, true, outlet);
    }

    /// Finds who owned each entity before this send changed that. A spawn and a change that directly
    /// follows it are one, so that the spawn hook knows the owner.
    pub(super) fn find_first_owners(&mut self, outbox: &[Outgoing]) {
        self.owners.clear();
        self.revealed.clear();
        for (index, item) in outbox.iter().enumerate() {
            if let Outgoing::OwnerChanged(id, [before, after]) = *item {
                let follows_spawn =
                    matches!(outbox[..index], [.., Outgoing::Spawned(it)] if it == id);
                let first = if follows_spawn { after } else { before };
                self.owners.entry(id).or_insert(first);
            }
        }
    }

    /// Tells `clients` of a spawn, a despawn or a change of owner. Any other item is ignored.
    pub(crate) fn publish<'a, O: Outlet + 'a>(
        &mut self,
        world: &mut World,
        item: &Outgoing,
        clients: impl Iterator<Item = (PeerId, &'a mut O)>,
    ) {
        match *item {
            Outgoing::Spawned(id) => {
                let mut rig = std::mem::take(&mut self.rig);
                rig.clear();
                rig.extend(world.rigs.members(id).filter(|&id| self.admit(world, id)));
                for (peer, outlet) in clients.filter(|&(peer, _)| world.sees(peer, id)) {
                    self.tell_spawns(world, peer, &rig, true, outlet);
                }
                self.rig = rig;
            }
            Outgoing::OwnerChanged(id, [_, owner]) => {
                self.owners.insert(id, owner);
                if !self.is_published(id) {
                    return;
                }
                // Each change brings the row in the view that the client has at the end of the send.
                let before = std::mem::replace(&mut self.entity(id).owner, owner);
                let kind = world.registry.kind(id.kind);
                let needs_state = kind.owner_view.is_some() || self.has_hooks[usize::from(id.kind)];
                for (peer, outlet) in clients.filter(|_| before != owner) {
                    if !self.is_known(world, peer, id) || self.revealed.contains(&(peer, id)) {
                        continue;
                    }
                    let is_party = [before, owner].contains(&Some(peer));
                    // A client runs the change hooks of a row that this send has carried before it, too.
                    let recent = self.subscribers[&peer].recent.get(id);
                    if is_party || recent.is_some_and(|it| it.carried.0 == self.send) {
                        self.carry_for_hooks(world, peer, id, &[id], outlet);
                    }
                    let with_state = is_party && needs_state;
                    self.tell(world, peer, id, Step::Owner(owner), with_state, outlet);
                    if !kind.view(true).watched.is_empty() {
                        outlet.hold_hooks_until(outlet.event_count());
                    }
                }
            }
            Outgoing::Despawned(id) => {
                for (peer, outlet) in clients {
                    if self.is_known(world, peer, id) {
                        let handle = self.row_for(world, peer, id);
                        let subscriber = &self.subscribers[&peer];
                        let change = subscriber.unacknowledged_change(&self.shared, handle);
                        let is_stale = change.is_some();
                        self.carry_for_hooks(world, peer, id, &[id], outlet);
                        self.tell(world, peer, id, Step::Despawn, is_stale, outlet);
                    }
                }
                self.shared.vacate(&self.registry, id, world.tick);
                self.release_row(id, world.tick);
                *self.entity(id) = Published::default();
                world.keep_condition_of(id);
                world.vacate(id.kind, id.index as usize);
            }
            _ => {}
        }
    }

    /// Publishes an entity, unless that has been done, or its parent or a field of it is held back.
    fn admit(&mut self, world: &World, id: AnyId) -> bool {
        let parent = world.rigs.parent(id);
        if parent.is_some_and(|it| !self.is_published(it)) || self.is_published(id) {
            return false;
        }
        let is_recorded = self.shared.row(RowHandle::shared(id)).is_some();
        let owner = self.owners.get(&id).map_or(owner_of(world, id), |it| *it);
        let entity = self.entity(id);
        (entity.id, entity.owner) = (is_recorded.then_some(id), owner);
        entity.is_withheld = !is_recorded;
        is_recorded
    }

    /// What to [`reveal`](Self::reveal) to a new client, after the game: its own entities, and
    /// then the others, nearest first, but each after those that it names.
    pub(crate) fn introduction(&self, world: &World, peer: PeerId) -> Vec<AnyId> {
        let published = self.entities.iter().flatten().filter_map(|it| it.id);
        let roots = published.filter(|&id| id != AnyId::GAME && world.rigs.parent(id).is_none());
        let from = world.viewpoint(peer).map(|(from, _)| from);
        let order = |id: AnyId| {
            let ends = from.zip(world.position_at(id.kind, id.index as usize));
            let distance = ends.map_or(0.0, |(from, to)| from.distance(to));
            (owner_of(world, id) != Some(peer), distance.to_bits(), id)
        };
        let is_seen = |id: &AnyId| world.sees(peer, *id);
        let mut roots: Vec<_> = roots.filter(is_seen).map(order).collect();
        roots.sort_unstable();
        let roots: Vec<_> = roots.into_iter().map(|(.., id)| id).collect();
        let roots = self.named_first(world, peer, &roots).into_iter();
        let tombstones = world.levels().tombstones.keys().copied();
        roots.chain(tombstones.filter(is_seen)).collect()
    }

    /// Sorts roots topologically, so that a spawn hook finds the entities that its fields name. A
    /// circle is cut where it is entered.
    fn named_first(&self, world: &World, peer: PeerId, roots: &[AnyId]) -> Vec<AnyId> {
        let names_any = |id: &AnyId| {
            self.has_hooks[usize::from(id.kind)]
                && !self.registry.kind(id.kind).view(true).links.is_empty()
        };
        let naming = |root: AnyId| world.rigs.members(root).filter(names_any);
        if !roots.iter().any(|&root| naming(root).next().is_some()) {
            return roots.to_vec();
        }
        let mut unvisited: FxHashSet<AnyId> = roots.iter().copied().collect();
        let mut stack: Vec<_> = roots.iter().rev().map(|&root| (root, false)).collect();
        let (mut sorted, mut named) = (Vec::new(), Vec::new());
        while let Some((root, is_visited)) = stack.pop() {
            if is_visited {
                sorted.push(root);
            } else if unvisited.remove(&root) {
                stack.push((root, true));
                naming(root).for_each(|id| self.find_named(world, peer, id, &mut named));
                stack.extend(named.drain(..).map(|id| (world.rigs.root(id), false)));
            }
        }
        sorted
    }

    /// Tells a client of a root that it lacks: the spawns of its rig, or that it has despawned.
    pub(crate) fn reveal(
        &mut self,
        world: &World,
        peer: PeerId,
        root: AnyId,
        outlet: &mut impl Outlet,
    ) {
        let mut rig = std::mem::take(&mut self.rig);
        rig.clear();
        rig.extend(world.rigs.members(root).filter(|&id| self.is_published(id)));
        if rig.is_empty() && world.levels().tombstones.contains_key(&root) {
            self.tell(world, peer, root, Step::DespawnHidden, false, outlet);
        }
        self.tell_spawns(world, peer, &rig, false, outlet);
        self.rig = rig;
    }

    fn tell_leave(&mut self, world: &World, peer: PeerId, id: AnyId, outlet: &mut impl Outlet) {
        self.subscriber(peer).stream_awaited_row(world, id, outlet);
        // What it holds now is not for this client to know, and so neither whom it names.
        if self.has_hooks[usize::from(id.kind)] {
            self.carry(world, peer, &[AnyId::GAME], outlet);
        }
        self.tell(world, peer, id, Step::Leave, false, outlet);
    }

    fn tell_spawns(
        &mut self,
        world: &World,
        peer: PeerId,
        rig: &[AnyId],
        is_new: bool,
        outlet: &mut impl Outlet,
    ) {
        for &id in rig {
            self.carry_for_hooks(world, peer, id, rig, outlet);
        }
        for (index, &id) in rig.iter().enumerate() {
            let slot = &world.table(id.kind).slots[id.index as usize];
            let owner = if is_new {
                self.entity(id).owner
            } else {
                slot.owner
            };
            let may_be_predicted = is_new && owner == Some(peer) && slot.owner == owner;
            let spawn = Spawn {
                owner,
                key: slot.spawn_key.filter(|_| may_be_predicted),
                parent: world.rigs.parent(id),
                has_more: index + 1 < rig.len(),
            };
            self.tell(world, peer, id, Step::Spawn(spawn), true, outlet);
            // It has its last owner already, and a row that was carried now would name an earlier one.
            if !is_new && self.owners.contains_key(&id) {
                self.revealed.insert((peer, id));
                let (send, events) = (self.send, outlet.event_count());
                self.subscriber(peer).recent.note(id, send).carried = (send, events);
            }
        }
    }

    fn tell(
        &mut self,
        world: &World,
        peer: PeerId,
        id: AnyId,
        step: Step,
        with_state: bool,
        outlet: &mut impl Outlet,
    ) {
        self.write(world, peer, id, step, with_state, outlet);
        if self.registry.has_side_calls {
            let send = self.send;
            self.subscriber(peer).recent.note(id, send).lifecycle = outlet.event_count();
        }
    }

    pub(super) fn write(
        &mut self,
        world: &World,
        peer: PeerId,
        id: AnyId,
        step: Step,
        with_state: bool,
        outlet: &mut impl Outlet,
    ) {
        let handle = with_state.then(|| self.row_for(world, peer, id));
        let Some(subscriber) = self.subscribers.get_mut(&peer) else {
            return;
        };
        let mut stream = std::mem::take(&mut subscriber.stream);
        let state = handle.map(|handle| (handle, subscriber.row(&self.shared, handle)));
        self.scratch.clear();
        stream.write_change(
            &self.registry,
            id,
            step,
            state,
            (&mut self.blobs, &mut self.scratch),
        );
        subscriber.stream = stream;
        outlet.send_change(&self.scratch);
        if matches!(step, Step::Despawn | Step::Leave)
            && let Some(handle) = subscriber.known.remove(&id)
        {
            subscriber.disclosures.record(world, id, None);
            if let Some(handle) = handle {
                subscriber.free_row(&self.registry, handle, world.tick);
            }
        }
    }

    /// The row from which a peer is sent an entity, taken if need be, and up to date.
    pub(super) fn row_for(&mut self, world: &World, peer: PeerId, id: AnyId) -> RowHandle {
        let owned = self.entity(id).private.filter(|&(owner, _)| owner == peer);
        let owned = owned.map(|(_, handle)| handle);
        let subscriber = self.subscribers.get_mut(&peer);
        let Some(subscriber) = subscriber.filter(|_| self.filtered[usize::from(id.kind)]) else {
            return owned.unwrap_or_else(|| self.shared.handle(id));
        };
        let filtered = subscriber.known.entry(id).or_default();
        if let Some(handle) = owned {
            if let Some(unused) = filtered.take() {
                subscriber.free_row(&self.registry, unused, world.tick);
            }
            subscriber.disclosures.record(world, id, Some(0));
            return handle;
        }
        let handle = *filtered.get_or_insert_with(|| subscriber.allocator.take(id, View::Filtered));
        subscriber.refresh(world, &self.shared, peer, handle);
        handle
    }
}

fn is_published(entities: &[Vec<Published>], id: AnyId) -> bool {
    let entity = entities[usize::from(id.kind)].get(id.index as usize);
    entity.is_some_and(|entity| entity.id == Some(id))
}

/// The owner of an entity that may have departed.
fn owner_of(world: &World, id: AnyId) -> Option<PeerId> {
    world.table(id.kind).slots[id.index as usize].owner
}
