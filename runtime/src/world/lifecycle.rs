//! Runs handlers, and takes entities and peers through their lives with the hooks in order.

use std::{
    any::Any,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
};

use super::{
    AccessError, Blender, Call, Cx, Entity, Event, GameCode, Hook, Id, LayerChange, Peer, Presence,
    QueuedMessage, Recipients, RowPacker, RowReader, SlotIndex, World, guard::guarded,
};
use crate::{
    protocol::{AnyId, PeerId, Reason, Slots},
    wire::{Malformed, Unpacker},
};

/// Work that waits for the outermost handler to return.
pub(super) type Command = Box<dyn FnOnce(&mut World) + Send + Sync>;

/// Something that the other side must be told, in the order that it happened.
pub(crate) enum Outgoing {
    Spawned(AnyId),
    Despawned(AnyId),
    OwnerChanged(AnyId),
    PeerJoined(PeerId),
    PeerLeft(PeerId),
    Call(Call, Recipients),
    Layer(LayerChange),
    Bulk(QueuedMessage),
}

impl World {
    /// Runs a game's handler on an entity.
    #[inline]
    pub(crate) fn with<T: Entity, R>(
        &mut self,
        id: Id<T>,
        sender: Option<PeerId>,
        handler: impl FnOnce(&mut T, &mut Cx<'_, T>) -> R,
    ) -> Result<R, AccessError> {
        let slot = self.find_visible(id.into()).ok_or(AccessError::Absent)?;
        self.enter(slot, sender, handler).ok_or(AccessError::Busy)
    }

    #[inline]
    pub(super) fn enter<T: Entity, R>(
        &mut self,
        slot: SlotIndex,
        sender: Option<PeerId>,
        handler: impl FnOnce(&mut T, &mut Cx<'_, T>) -> R,
    ) -> Option<R> {
        self.enter_unguarded(slot, sender, |entity, cx| guarded(entity, cx, handler))
    }

    /// Takes the entity out of its table for `handler`, unless it is out already.
    #[inline]
    pub(super) fn enter_unguarded<T: Entity, R>(
        &mut self,
        slot: SlotIndex,
        sender: Option<PeerId>,
        handler: impl FnOnce(&mut T, &mut Cx<'_, T>) -> R,
    ) -> Option<R> {
        let is_server = self.is_server;
        let table = self.table_mut(T::KIND);
        let mut entity = table.values_mut::<T>()[slot].take()?;
        let id = table.slots[slot].id.cast();
        if is_server {
            table.touch(slot);
        }
        self.depth += 1;
        let mut cx = Cx::new(self, id, &entity, sender);
        let result = catch_unwind(AssertUnwindSafe(|| handler(&mut entity, &mut cx)));
        self.table_mut(T::KIND).values_mut()[slot] = Some(entity);
        // A panic leaves the depth as it is, for whoever contains it to put right.
        let result = result.unwrap_or_else(|payload| resume_unwind(payload));
        self.depth -= 1;
        if !self.commands.is_empty() {
            self.settle();
        }
        Some(result)
    }

    /// Whether no handler is running, and none has panicked without being contained.
    pub(crate) fn is_at_rest(&self) -> bool {
        self.depth == 0
    }

    pub(super) fn defer(&mut self, command: impl FnOnce(&mut World) + Send + Sync + 'static) {
        self.commands.push_back(Box::new(command));
    }

    /// Runs the deferred work, and whatever that defers, unless a handler is still running.
    pub(crate) fn settle(&mut self) {
        if self.depth == 0 {
            self.depth += 1;
            while let Some(command) = self.commands.pop_front() {
                command(self);
            }
            self.depth -= 1;
        }
    }

    /// Adds an entity to the server's world. Its hooks are deferred.
    pub(super) fn spawn<T: Entity>(&mut self, entity: T, owner: Option<PeerId>) -> Id<T> {
        let table = self.table_mut(T::KIND);
        let slot = table.insert(entity, None, owner);
        table.touch(slot);
        let id = table.slots[slot].id;
        self.outbox.push(Outgoing::Spawned(id));
        self.note_gain(owner, T::KIND);
        if self.is_ending {
            // A hook that respawns what despawns would otherwise never let the session end.
            self.table_mut(T::KIND).slots[slot].presence = Presence::Departed;
        } else {
            self.defer(move |world| world.announce(id));
        }
        id.cast()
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
        self.mailbox.events.push(Event::Spawned(id));
        self.run_hooks(id, Hook::Spawn);
        self.update_authority(id);
    }

    fn update_authority(&mut self, id: AnyId) {
        self.set_authority(id, self.is_owner(self.owner_of(id)));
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

    fn despawn_alone(&mut self, id: AnyId) {
        let Some(slot) = self.find(id) else { return };
        self.set_authority(id, false);
        self.run_hooks(id, Hook::Despawn);
        self.mailbox.events.push(Event::Despawned(id));
        self.leave_layer(id, slot);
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

    /// Drops a despawned entity, and frees its slot.
    pub(crate) fn vacate(&mut self, kind: u16, slot: SlotIndex) {
        let table = &mut self.tables[usize::from(kind)];
        let id = table.slots[slot].id;
        self.code.vtable(kind).vacate(table, slot);
        self.rigs.remove(id);
        self.layers.secrets.remove(&id);
        self.accepted.remove(&id);
    }

    /// Changes the owner. The authority hooks are deferred.
    pub(crate) fn set_owner(&mut self, id: AnyId, owner: Option<PeerId>) {
        let Some(slot) = self.find(id) else { return };
        if self.table_mut(id.kind).set_owner(slot, owner) == owner {
            return;
        }
        if self.is_server {
            self.table_mut(id.kind).touch(slot);
            self.outbox.push(Outgoing::OwnerChanged(id));
            self.note_gain(owner, id.kind);
            self.accepted.remove(&id);
        }
        self.defer(move |world| world.update_authority(id));
    }

    pub(crate) fn add_peer(&mut self, peer: PeerId) {
        self.peers.insert(peer, Peer::default());
        self.contain_panics_of(peer);
        if !self.peer_status.former.remove(&peer) {
            self.mailbox.events.push(Event::PeerJoined(peer));
        }
        if self.is_server {
            self.outbox.push(Outgoing::PeerJoined(peer));
        }
        self.on_behalf_of(Some(peer).filter(|_| self.is_server), |world| {
            world.run_hooks_of_all(Hook::PeerJoined, &peer);
            world.hand_out_slots();
            world.settle();
        });
    }

    /// Takes a peer off the roster. On the server, what it still owns after the hooks either
    /// despawns, if it was spawned for that peer, or returns to the server.
    pub(crate) fn remove_peer(&mut self, peer: PeerId, reason: Option<Reason>) {
        if self.peers.remove(&peer).is_none() {
            return;
        }
        if !self.peer_status.former.contains(&peer) {
            self.mailbox.events.push(Event::PeerLeft { peer, reason });
        }
        if self.is_server {
            self.outbox.push(Outgoing::PeerLeft(peer));
            self.on_behalf_of(Some(peer), |world| world.release_peer(peer));
        } else {
            self.run_hooks_of_all(Hook::PeerLeft, &peer);
        }
    }

    fn release_peer(&mut self, peer: PeerId) {
        self.run_hooks_of_all(Hook::PeerLeft, &peer);
        for id in self.all_owned_by(peer).collect::<Vec<_>>() {
            if self
                .slot(id)
                .is_some_and(|slot| slot.avatar_of == Some(peer))
            {
                self.defer(move |world| world.despawn(id));
            } else if self.parent_of(id).is_none() {
                self.set_owner_of_rig(id, None);
            }
        }
        self.free_slots_of(peer);
        self.settle();
    }

    /// Has a peer disconnected after the next send. Nothing more of its own runs meanwhile.
    pub(crate) fn kick(&mut self, peer: PeerId, reason: Reason) {
        if let Some(entry) = self.peers.get_mut(&peer) {
            (entry.input, entry.pressed_on, entry.is_guessed) = (None, None, true);
            self.kicks.push((peer, reason));
        }
    }

    pub(crate) fn is_kicked(&self, peer: PeerId) -> bool {
        self.kicks.iter().any(|kick| kick.0 == peer)
    }

    pub(crate) fn run_tick_hooks(&mut self) {
        self.run_hooks_of_all(Hook::Tick, &());
        self.report_query_panics();
    }

    /// Packs an entity for observers or, if `is_exact`, for its owner.
    #[inline]
    pub(crate) fn pack(&self, kind: u16, slot: SlotIndex, is_exact: bool, row: &mut RowPacker) {
        row.allow_offsets(self.layers.has_offsets);
        self.pack_as_allowed(kind, slot, is_exact, row);
    }

    /// The same, with positions held to their range or not as `row` was last told.
    #[inline]
    pub(crate) fn pack_as_allowed(
        &self,
        kind: u16,
        slot: SlotIndex,
        is_exact: bool,
        row: &mut RowPacker,
    ) {
        let table = self.table(kind);
        let teleports = self
            .registry
            .kind(kind)
            .teleports(table.slots[slot].teleports);
        self.code
            .vtable(kind)
            .pack(table, slot, is_exact, teleports, row);
    }

    /// Packs some of a block's entities for observers, end to end. Returns whether all were there,
    /// and packed cleanly.
    pub(crate) fn pack_block(
        &self,
        kind: u16,
        block: usize,
        slots: Slots,
        rows: &mut RowPacker,
    ) -> bool {
        let (table, vtable) = (self.table(kind), self.code.vtable(kind));
        rows.allow_offsets(self.layers.has_offsets);
        let has_teleports = self.registry.kind(kind).observer_view.teleports.is_some();
        vtable.pack_block(table, block, slots, has_teleports, rows) && rows.is_clean()
    }

    /// An entity packed for its owner.
    pub(crate) fn packed_exactly(&mut self, kind: u16, slot: SlotIndex) -> RowPacker {
        let mut row = self.take_packer();
        self.pack(kind, slot, true, &mut row);
        self.translate_row(kind, true, &mut row);
        row
    }

    pub(crate) fn blend(
        &mut self,
        kind: u16,
        slot: SlotIndex,
        row: &mut Blender<'_>,
    ) -> Result<(), Malformed> {
        let table = &mut self.tables[usize::from(kind)];
        self.code.vtable(kind).blend(table, slot, row)
    }

    pub(crate) fn apply(
        &mut self,
        code: &GameCode,
        kind: u16,
        slot: SlotIndex,
        row: &mut RowReader<'_>,
    ) -> Result<(), Malformed> {
        code.vtable(kind).apply(self, slot, row)
    }

    /// Runs a call's body. Returns whether its entity was there.
    pub(crate) fn run_call(
        &mut self,
        call: &Call,
        sender: Option<PeerId>,
    ) -> Result<bool, Malformed> {
        let Some(slot) = self.find(call.entity) else {
            return Ok(false);
        };
        let code = self.code.clone();
        let (registry, vtable) = (&code.registry, code.vtable(call.entity.kind));
        let arguments = Unpacker::new(&call.words, registry.call_rules(sender.is_some()));

        let item = || {
            let entity = &registry.kind(call.entity.kind).name;
            format!("{entity}.{}", call.info(registry).spec.name)
        };
        let run = |world: &mut World| vtable.run_rpc(world, slot, call.rpc, sender, arguments);
        self.contain(item, run).transpose()?;
        Ok(true)
    }

    pub(crate) fn run_hooks(&mut self, id: AnyId, hook: Hook) {
        if let Some(slot) = self.find(id) {
            self.code
                .clone()
                .vtable(id.kind)
                .run_hooks(self, slot, hook, &());
        }
    }

    pub(super) fn run_hooks_of_all(&mut self, hook: Hook, payload: &dyn Any) {
        for vtable in &self.code.clone().vtables {
            vtable.run_hooks_of_all(self, hook, payload);
        }
    }
}
