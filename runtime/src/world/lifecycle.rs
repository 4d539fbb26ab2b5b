//! Runs handlers, and takes entities and peers through their lives with the hooks in order.

use std::{
    any::Any,
    collections::VecDeque,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use super::{
    AccessError, AnyEntity, Cx, Erased, Event, Fields, Hook, Id, Lifecycle, Networked, Presence,
    RowReader, SlotIndex, World, guard::guarded, known_mut,
};
use crate::{
    protocol::{AnyId, PeerId},
    wire::Malformed,
};

/// Work that waits for the outermost handler to return.
pub(super) type Command = Box<dyn FnOnce(&mut World) + Send + Sync>;

/// Something that the other side must be told, in the order that it happened.
pub(crate) enum Outgoing {
    Spawned(AnyId),
    Despawned(AnyId),
    /// From the first owner to the second.
    OwnerChanged(AnyId, [Option<PeerId>; 2]),
    PeerJoined(PeerId),
    PeerLeft(PeerId),
    /// The game asked here for deferred work, whose items lie between the next two. They share a number.
    Asked(usize),
    Begun(usize),
    Ended,
    /// A feature's own item, such as a call.
    Other(Erased),
}

impl Outgoing {
    pub(crate) fn other(item: impl Any + Send + Sync) -> Self {
        Self::Other(Box::new(item))
    }

    pub(crate) fn downcast<T: 'static>(&self) -> Option<&T> {
        match self {
            Self::Other(item) => item.downcast_ref(),
            _ => None,
        }
    }

    pub(crate) fn downcast_mut<T: 'static>(&mut self) -> Option<&mut T> {
        match self {
            Self::Other(item) => item.downcast_mut(),
            _ => None,
        }
    }
}

/// The game's handlers that are running, and what they are being run for.
#[derive(Default)]
pub(crate) struct Handlers {
    /// How many are on the stack.
    pub(crate) depth: u32,
    /// What runs when the outermost returns.
    commands: VecDeque<Command>,
    /// Whether a predicted step is running, and whether it has run before. A replay has no effects.
    pub(crate) is_in_step: bool,
    pub(crate) is_replaying: bool,
    /// Whether that step is of an entity that this client does not own, and so may not speak for.
    pub(crate) is_in_guests_step: bool,
    /// Whether the entity that is despawning has only gone out of this client's sight.
    pub(crate) is_unseen: bool,
    pub(crate) is_ending: bool,
    pub(crate) loading: Option<Box<super::Loading>>,
    /// While a player's `peer_joined` hooks run: the entities that they have got back, which spawns stand for.
    pub(crate) returned: Vec<AnyId>,
    /// While a call runs that owes a reply: the entities that it has reached.
    pub(crate) entered: Option<Vec<AnyId>>,
    /// The running entities that hold parts and are not those of the innermost context, each with its address.
    pub(super) holders: Vec<(AnyId, usize)>,
}

impl Handlers {
    /// Whether calls and messages are dropped.
    pub(crate) fn are_muted(&self) -> bool {
        self.is_replaying || self.is_in_guests_step || self.loading.is_some()
    }
}

impl World {
    /// Runs a game's handler on an entity or a part.
    #[inline]
    pub(crate) fn with<T: Networked, R>(
        &mut self,
        id: Id<T>,
        sender: Option<PeerId>,
        handler: impl FnOnce(&mut T, &mut Cx<'_, T>) -> R,
    ) -> Result<R, AccessError> {
        let slot = self.find_typed(id).ok_or(AccessError::Absent)?;
        if !T::TYPE_INFO.is_part {
            return (self.enter((id.entity.kind, slot), sender, handler)).ok_or(AccessError::Busy);
        }
        self.with_any((id.entity.kind, slot, id.part), sender, |part, cx| {
            let part = known_mut::<T>(part);
            handler(part, &mut cx.at_part(id.part, part))
        })
    }

    /// The same for the part of this number, or the entity, in a slot of this kind.
    pub(super) fn with_any<R>(
        &mut self,
        (kind, slot, part): (u16, SlotIndex, u16),
        sender: Option<PeerId>,
        handler: impl FnOnce(&mut dyn Any, &mut Cx<'_, ()>) -> R,
    ) -> Result<R, AccessError> {
        let (code, mut handler, mut result) = (self.code.clone(), Some(handler), None);
        code.vtable(kind)
            .visit(self, (slot, part), sender, &mut |value, cx| {
                result = handler.take().map(|handler| handler(value, cx));
            });
        result.ok_or(AccessError::Busy)
    }

    #[inline]
    pub(super) fn enter<T: Fields, R>(
        &mut self,
        at: (u16, SlotIndex),
        sender: Option<PeerId>,
        handler: impl FnOnce(&mut T, &mut Cx<'_, T>) -> R,
    ) -> Option<R> {
        self.enter_unguarded(at, sender, |entity, cx| guarded(entity, cx, handler))
    }

    /// Takes the entity out of its table for `handler`, unless it is out already.
    #[inline]
    pub(super) fn enter_unguarded<T: Fields, R>(
        &mut self,
        (kind, slot): (u16, SlotIndex),
        sender: Option<PeerId>,
        handler: impl FnOnce(&mut T, &mut Cx<'_, T>) -> R,
    ) -> Option<R> {
        let table = &mut self.tables[usize::from(kind)];
        let mut entity = table.values_mut::<T>()[slot].take()?;
        let id = table.slots[slot].id;
        table.touch(slot);
        if let Some(entered) = &mut self.handlers.entered {
            entered.push(id);
        }
        self.handlers.depth += 1;
        let mut cx = Cx::new(self, id, &entity, sender);
        let result = catch_unwind(AssertUnwindSafe(|| handler(&mut entity, &mut cx)));
        let table = self.table_mut(kind);
        table.values_mut()[slot] = Some(entity);
        table.note_change(slot);
        // A panic leaves the depth as it is, for whoever contains it to put right.
        let result = result.unwrap_or_else(|payload| resume_unwind(payload));
        self.handlers.depth -= 1;
        if !self.handlers.commands.is_empty() {
            self.settle();
        }
        Some(result)
    }

    /// Whether no handler is running, and none has panicked without being contained.
    pub(crate) fn is_at_rest(&self) -> bool {
        self.handlers.depth == 0
    }

    pub(crate) fn defer(&mut self, command: impl FnOnce(&mut World) + Send + Sync + 'static) {
        self.handlers.commands.push_back(Box::new(command));
    }

    /// Defers work of the server's that clients should see in the place where it was asked for.
    pub(crate) fn defer_in_place(&mut self, work: impl FnOnce(&mut World) + Send + Sync + 'static) {
        if self.is_loading() {
            return;
        }
        let number = self.outbox.len();
        self.outbox.push(Outgoing::Asked(number));
        self.defer(move |world| {
            world.outbox.push(Outgoing::Begun(number));
            work(world);
            world.outbox.push(Outgoing::Ended);
        });
    }

    /// Runs the deferred work, and whatever that defers, unless a handler is still running.
    pub(crate) fn settle(&mut self) {
        if self.handlers.depth == 0 {
            self.handlers.depth += 1;
            self.run_commands();
            self.handlers.depth -= 1;
        }
    }

    /// The same from within deferred work.
    pub(crate) fn run_commands(&mut self) {
        while let Some(command) = self.handlers.commands.pop_front() {
            command(self);
        }
    }

    /// Adds an entity to the server's world. Its hooks are deferred.
    pub(crate) fn spawn<T: AnyEntity>(&mut self, entity: T, owner: Option<PeerId>) -> Id<T> {
        self.spawn_as(self.kind_to_spawn::<T>(), entity, owner)
            .cast()
    }

    /// A library's code can name an entity that its game does not list.
    pub(crate) fn kind_to_spawn<T: AnyEntity>(&self) -> u16 {
        let (name, game) = (T::NAME, &self.registry.protocol.name);
        self.kind_of::<T>().unwrap_or_else(|| {
            panic!(
                "`{name}` is not an entity of the game `{game}`; add it to that game's schema file"
            )
        })
    }

    pub(super) fn spawn_as<T: Fields>(
        &mut self,
        kind: u16,
        entity: T,
        owner: Option<PeerId>,
    ) -> AnyId {
        let table = self.table_mut(kind);
        let slot = table.insert(entity, None, owner);
        table.touch(slot);
        let id = table.slots[slot].id;
        if owner.is_some() {
            self.notify(Lifecycle::Owned(id, owner));
        }
        if let Some(loading) = &mut self.handlers.loading {
            loading
                .spawned
                .push((id, !loading.is_saved[usize::from(kind)]));
            return id;
        }
        self.outbox.push(Outgoing::Spawned(id));
        if self.handlers.is_ending {
            // A hook that respawns what despawns would otherwise never let the session end.
            self.table_mut(kind).slots[slot].presence = Presence::Departed;
        } else {
            self.defer(move |world| world.announce(id));
        }
        id
    }

    /// Adds the server's entity to a client's world. [`Self::announce`] runs its hooks.
    pub(crate) fn build(
        &mut self,
        id: AnyId,
        owner: Option<PeerId>,
        row: &mut RowReader<'_>,
    ) -> Result<SlotIndex, Malformed> {
        let table = &mut self.tables[usize::from(id.kind)];
        self.code.vtable(id.kind).build(table, id, owner, row)
    }

    pub(crate) fn announce(&mut self, id: AnyId) {
        self.show_tap(&Outgoing::Spawned(id));
        self.mailbox.events.push(Event::Spawned(id));
        self.run_hooks(id, Hook::Spawn);
        self.set_authority(id, self.owns(id));
    }

    /// Runs the authority hook that is owed, if any, so that the two always alternate.
    pub(super) fn set_authority(&mut self, id: AnyId, has: bool) {
        let Some(slot) = self.find(id) else { return };
        let had = &mut self.table_mut(id.kind).slots[slot].has_authority;
        match (std::mem::replace(had, has), has) {
            (false, true) => self.run_hooks(id, Hook::AuthorityGained),
            (true, false) => self.run_hooks(id, Hook::AuthorityLost),
            _ => {}
        }
    }

    /// On the server, the entity's children despawn first.
    pub(crate) fn despawn(&mut self, id: AnyId) {
        if self.is_server && self.rigs.is_parent(id) {
            let rig: Vec<AnyId> = self.rigs.members(id).collect();
            rig.into_iter().rev().for_each(|id| self.despawn_alone(id));
        } else {
            self.despawn_alone(id);
        }
    }

    /// Despawns an entity that this client has lost track of.
    pub(crate) fn despawn_unseen(&mut self, id: AnyId) {
        self.handlers.is_unseen = true;
        self.despawn(id);
        self.handlers.is_unseen = false;
    }

    fn despawn_alone(&mut self, id: AnyId) {
        let Some(slot) = self.find(id) else { return };
        self.show_tap(&Outgoing::Despawned(id));
        self.set_authority(id, false);
        self.run_hooks(id, Hook::Despawn);
        self.withdraw(id, slot);
    }

    /// Takes an entity out of the server's world with no despawn hook, and keeps its value and its id.
    pub(crate) fn park(&mut self, id: AnyId) {
        if let Some(slot) = self.find(id) {
            self.set_authority(id, false);
            let table = self.table_mut(id.kind);
            table.slots[slot].is_parked = true;
            table.touch(slot);
            self.withdraw(id, slot);
        }
    }

    pub(crate) fn is_parked(&self, id: AnyId) -> bool {
        let slot = self
            .tables
            .get(usize::from(id.kind))
            .and_then(|it| it.slots.get(id.index as usize));
        slot.is_some_and(|it| it.is_parked && it.id == id)
    }

    /// Brings back one that has been parked, and has left its slot since.
    pub(crate) fn unpark(&mut self, id: AnyId, owner: PeerId, parent: Option<AnyId>) {
        self.table_mut(id.kind).unpark(id.index as usize, owner);
        self.outbox.push(Outgoing::Spawned(id));
        self.mailbox.events.push(Event::Spawned(id));
        self.notify(Lifecycle::Owned(id, Some(owner)));
        parent
            .into_iter()
            .for_each(|parent| self.attach(parent, id));
    }

    /// The first entity of this type that a returning player has got back: a child of `parent`, or else a root.
    pub(super) fn take_returned<T: AnyEntity>(
        &mut self,
        owner: Option<PeerId>,
        parent: Option<AnyId>,
    ) -> Option<Id<T>> {
        if self.handlers.returned.is_empty() {
            return None;
        }
        self.take_returned_of(self.kind_of::<T>()?, owner, parent)
            .map(AnyId::cast)
    }

    pub(super) fn take_returned_of(
        &mut self,
        kind: u16,
        owner: Option<PeerId>,
        parent: Option<AnyId>,
    ) -> Option<AnyId> {
        let is_it = |&id: &AnyId| {
            id.kind == kind && self.owner_of(id) == owner && self.rigs.parent(id) == parent
        };
        let index = self.handlers.returned.iter().position(is_it)?;
        Some(self.handlers.returned.remove(index))
    }

    fn withdraw(&mut self, id: AnyId, slot: SlotIndex) {
        self.mailbox.events.push(Event::Despawned(id));
        self.notify(Lifecycle::Despawned(id, slot));
        self.note_unviewed(id);
        if self.is_server {
            self.table_mut(id.kind).slots[slot].presence = Presence::Departed;
            self.outbox.push(Outgoing::Despawned(id));
            // Its despawn hook may have given it more.
            for child in self.children_of(id) {
                self.defer(move |world| world.despawn(child));
            }
        } else {
            self.vacate(id.kind, slot);
        }
    }

    /// Takes an entity out of a client's view while its despawn is only predicted, or puts it back.
    pub(crate) fn set_hidden(&mut self, kind: u16, slot: SlotIndex, is_hidden: bool) {
        let entry = &mut self.table_mut(kind).slots[slot];
        if std::mem::replace(&mut entry.is_hidden, is_hidden) != is_hidden {
            let id = entry.id;
            Vec::from_iter(self.rigs.members(id))
                .into_iter()
                .for_each(|it| self.note_unviewed(it));
        }
    }

    /// Drops a despawned entity, and frees its slot.
    pub(crate) fn vacate(&mut self, kind: u16, slot: SlotIndex) {
        let table = &mut self.tables[usize::from(kind)];
        let id = table.slots[slot].id;
        self.code.vtable(kind).vacate(table, slot);
        self.rigs.remove(id);
        self.notify(Lifecycle::Vacated(id));
    }

    /// Changes the owner. The authority hooks are deferred.
    pub(crate) fn set_owner(&mut self, id: AnyId, owner: Option<PeerId>) {
        let Some(slot) = self.find(id) else { return };
        let before = self.table_mut(id.kind).set_owner(slot, owner);
        if before == owner {
            return;
        }
        self.show_tap(&Outgoing::OwnerChanged(id, [before, owner]));
        if self.is_server {
            self.table_mut(id.kind).touch(slot);
            self.outbox
                .push(Outgoing::OwnerChanged(id, [before, owner]));
            self.notify(Lifecycle::Owned(id, owner));
        }
        self.defer(move |world| world.set_authority(id, world.owns(id)));
    }

    pub(crate) fn run_tick_hooks(&mut self) {
        self.has_ticked = true;
        self.run_hooks_of_all(Hook::Tick, &());
        self.report_query_panics();
    }

    pub(crate) fn run_hooks(&mut self, id: AnyId, hook: Hook) {
        if let Some(slot) = self.find(id) {
            let code = self.code.clone();
            code.vtable(id.kind).run_hooks(self, slot, hook, &());
        }
    }

    pub(crate) fn run_hooks_of_all(&mut self, hook: Hook, payload: &dyn Any) {
        for vtable in &self.code.clone().vtables {
            vtable.run_hooks_of_all(self, hook, payload);
        }
    }
}
