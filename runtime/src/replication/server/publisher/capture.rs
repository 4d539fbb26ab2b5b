//! Records the entities that the game has touched, in the shared blocks and in their owners'.

use std::sync::Arc;

use super::Publisher;
use crate::{
    clock::Tick,
    protocol::{AnyId, PeerId, RowRef, SLOTS, Slots, TypeRegistry, each_slot},
    replication::{
        Disclosures, Rewindable,
        coding::handle::{BlockId, RowHandle, View, grown},
        sample::LEAP_LEGS,
    },
    world::{Outgoing, Presence, SlotIndex, World},
};

impl Publisher {
    /// Quantises every entity that the game has touched, and records those that changed.
    pub(crate) fn capture(&mut self, world: &mut World) {
        let rewindable = world.state_mut::<Rewindable>();
        rewindable.archive = None;
        if self.registry.stamps_views() {
            let sends = rewindable.max_rewind / self.registry.send_interval as f64;
            self.rewind_frames = sends.ceil() as usize + LEAP_LEGS;
            for &peer in self.subscribers.keys() {
                let lent = world.peer_state_mut::<Option<Arc<Disclosures>>>(peer);
                lent.map(Option::take);
            }
        }
        // This copies only if the game is still holding a `Past`.
        self.shared = std::mem::take(Arc::make_mut(&mut self.lent));
        let registry = self.registry.clone();
        let is_filtering = world.interest().is_filtering;
        self.is_starting_to_filter =
            is_filtering && !std::mem::replace(&mut self.is_filtering, true);
        self.newly_filtered.clear();
        for (number, kind) in (0..).zip(&registry.kinds).filter(|_| is_filtering) {
            let can_be_hidden = !kind.is_always_relevant
                || !kind.observer_view.conditional.is_empty()
                || world.levels().has_secrets_of(number);
            if can_be_hidden && !std::mem::replace(&mut self.filtered[usize::from(number)], true) {
                self.newly_filtered.push(number);
                for subscriber in self.subscribers.values_mut() {
                    Arc::make_mut(&mut subscriber.disclosures).start_filtering(number, world.tick);
                }
            }
        }
        if !self.newly_filtered.is_empty() {
            (self.backlog).retain(&mut self.shared.blocks, |id, _| {
                !self.filtered[usize::from(id.kind)]
            });
        }
        self.send = world.tick.0 / registry.send_interval;
        self.free_parting_rows(world.tick);
        let mut touched = std::mem::take(&mut self.touched);
        for kind in 0..registry.kinds.len() as u16 {
            world.table_mut(kind).take_touched(&mut touched);
            for &(number, slots) in &touched {
                self.capture_block(world, &registry, kind, number, slots);
            }
        }
        self.touched = touched;
        self.capture_named(world);
        self.urgent.clear();
        (world.spare_packers).extend(self.owners_views.drain().flat_map(|it| it.1).map(|it| it.1));
        self.find_first_owners(&world.outbox);
        self.move_rows(world);
        let (has_fired, named) = &mut self.shared_hooks;
        named.clear();
        *has_fired =
            self.has_change_hooks && self.backlog.fire_hooks(world, &self.shared.blocks, named);
    }

    pub(super) fn capture_block(
        &mut self,
        world: &mut World,
        registry: &TypeRegistry,
        kind: u16,
        number: usize,
        touched: Slots,
    ) {
        let (id, mut slots) = (BlockId::new(kind, View::Shared, number), touched);
        if id.layout(registry).is_plain && registry.kind(kind).owner_view.is_none() {
            // Those that are not new need nothing but their words, so they are packed together.
            slots &= !self.capture_plain(world, id, slots);
        }
        for slot in each_slot(slots) {
            self.capture_entity(world, registry, kind, number * SLOTS + slot);
        }
        let block = self.shared.blocks.entry(id);
        if touched & !block.activity.absent() != 0 {
            let changed = block.changes_on(world.tick).map_or(0, |it| it.changed);
            let steady = block.activity.note(self.send, changed);
            if steady != 0 {
                self.promotions.candidates.push((id, steady));
            }
            self.note_recorded(id, world.tick);
        }
        if registry.has_intervals && !id.layout(registry).watched.is_empty() {
            for slot in each_slot(touched) {
                self.hurry_for_changes(world, world.table(kind).slots[number * SLOTS + slot].id);
            }
        }
    }

    /// Records those of these `slots` that are not new, and returns them.
    #[inline]
    fn capture_plain(&mut self, world: &World, id: BlockId, slots: Slots) -> Slots {
        let (registry, now, number) = (&*world.registry, world.tick, id.number as usize);
        let block = self.shared.blocks.entry(id);
        let promoted = slots & block.activity.promoted;
        let rows = if promoted == slots {
            slots
        } else {
            slots & block.filled()
        };
        if !world.pack_block(id.kind, number, rows, &mut self.packed) {
            return 0;
        }
        block.write_plain(registry, id, rows, self.packed.words(), now);
        let lanes = id.layout(registry).lanes.len();
        for slot in each_slot(promoted) {
            let rank = (rows & ((1 << slot) - 1)).count_ones() as usize;
            let (words, blobs) = (&self.packed.words()[rank * lanes..][..lanes], &[][..]);
            let handle = self.shared.active.handle_at(id.kind, number * SLOTS + slot);
            let handle = handle.expect("a promoted entity has an active row");
            let block = self.shared.blocks.entry(handle.block);
            let is_first = block.changed_on != Some(now);
            block.write(registry, handle, RowRef { words, blobs }, now);
            if is_first {
                self.note_recorded(handle.block, now);
            }
        }
        rows
    }

    /// Follows up the recording of a shared or active block's rows.
    #[inline]
    pub(super) fn note_recorded(&mut self, id: BlockId, now: Tick) {
        let (kind, block) = (usize::from(id.kind), self.shared.wake(id));
        if block.changes_on(now).is_some() {
            self.changed_on[kind] = self.send;
        }
        if self.filtered[kind] {
            // No client has these frames as baselines.
            let slow_frames = id.layout(&self.registry).slow_frames;
            (block.history).trim(2 + self.rewind_frames + slow_frames, now);
        } else {
            self.backlog.note(id, block, now);
        }
    }

    fn capture_entity(
        &mut self,
        world: &mut World,
        registry: &TypeRegistry,
        kind: u16,
        slot: SlotIndex,
    ) {
        let entry = &world.table(kind).slots[slot];
        let (id, owner) = (entry.id, entry.owner);
        if entry.presence == Presence::Vacant {
            return;
        }
        let is_urgent = entry.presence == Presence::Departed || self.urgent.contains(&id);
        if owner.is_some() && !registry.kind(kind).view(true).written.is_empty() {
            world.notice_server_writes(kind, slot);
        }
        world.pack(kind, slot, false, &mut self.packed);
        let shared = RowHandle::shared(id);
        let handle = self.shared.active.handle_at(kind, slot).unwrap_or(shared);
        let block = self.shared.blocks.entry(handle.block);
        let is_waiting = block.record(world, registry, handle, &self.packed, is_urgent);
        let entity = grown(&mut self.entities[usize::from(kind)], slot);
        if entity.is_withheld && block.row(handle).is_some() {
            entity.is_withheld = false;
            world.outbox.insert(0, Outgoing::Spawned(id));
        }
        if handle != shared {
            self.note_recorded(handle.block, world.tick);
            if self.shared.blocks.entry(shared.block).activity.overlapping & shared.bit() != 0 {
                self.copy_row([handle, shared], world.tick);
            }
        }
        let has_owner_view = registry.kind(kind).owner_view.is_some();
        let is_owner_waiting =
            has_owner_view && self.capture_for_owner(world, registry, id, owner, is_urgent);
        if is_waiting || is_owner_waiting {
            world.table_mut(kind).touch(slot);
        }
    }

    /// Records the owner's view, in a private row of that client. Returns whether a field is waiting.
    fn capture_for_owner(
        &mut self,
        world: &mut World,
        registry: &TypeRegistry,
        id: AnyId,
        owner: Option<PeerId>,
        is_urgent: bool,
    ) -> bool {
        if self.entity(id).private.map(|(peer, _)| peer) != owner {
            self.keep_parting_row(world, id);
            self.release_row(id, world.tick);
        }
        let Some((peer, subscriber)) = owner.and_then(|p| Some((p, self.subscribers.get_mut(&p)?)))
        else {
            return false;
        };
        let private = &mut self.entities[usize::from(id.kind)][id.index as usize].private;
        let (_, handle) =
            *private.get_or_insert_with(|| (peer, subscriber.allocator.take(id, View::Owner)));
        if registry.kind(id.kind).is_predicted {
            world.pack(id.kind, id.index as usize, true, &mut self.packed);
        }
        let block = subscriber.private.entry(handle.block);
        let is_waiting = block.record(world, registry, handle, &self.packed, is_urgent);
        subscriber.backlog.note(handle.block, block, world.tick);
        is_waiting
    }
}
