//! The server's side of replication.

mod causes;
mod lifecycle;
mod parting;
mod stand_in;

use std::{collections::BTreeMap, sync::Arc};

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::stand_in::StandIn;
use super::{backlog::Backlog, block::Block, subscriber::Pass};
use crate::{
    clock::Tick,
    protocol::{AnyId, PeerId, SLOTS, Site, Slots, TypeRegistry, each_slot},
    replication::{
        Disclosures, Outlet, Rewindable, SendContext, Sent, Subscriber,
        coding::{
            chunk::Encoder,
            handle::{BlockId, BlockMap, RowHandle, View, grown},
        },
    },
    wire::BitWriter,
    world::{Outgoing, Presence, RowPacker, SlotIndex, World},
};

/// With this many clients, a shared block is coded against frames that many of them have.
const CROWD: usize = 4;

const SUBSCRIBED: &str = "a connected client is a subscriber";

/// An entity as clients know it, or are about to.
#[derive(Clone, Copy, Debug, Default)]
struct Published {
    /// Set once clients have been sent its spawn.
    id: Option<AnyId>,
    /// The owner that clients have been told of.
    owner: Option<PeerId>,
    /// Its row in a private block of its present owner.
    private: Option<(PeerId, RowHandle)>,
    /// Its spawn is held back, because a field breaks a limit.
    is_withheld: bool,
    /// The last send on which a change of it ran a hook, if the game has intervals.
    hooks_fired: Option<u64>,
}

/// Records the server's world, and tells each client what it lacks.
///
/// On each tick that sends state, call [`capture`](Self::capture); [`adjust`](Self::adjust) for each
/// client, if the world filters; [`publish`](Self::publish) for each item of the world's outbox;
/// [`reveal`](Self::reveal) what a new client should know; and
/// [`send_state`](Self::send_state) for every client; and last [`lend`](Self::lend).
pub(crate) struct Publisher {
    registry: Arc<TypeRegistry>,
    /// The shared blocks are here from `capture` to `lend`, and in `lent` otherwise.
    shared: BlockMap<Block>,
    lent: Arc<BlockMap<Block>>,
    /// By kind and slot.
    entities: Vec<Vec<Published>>,
    subscribers: BTreeMap<PeerId, Subscriber>,
    packed: RowPacker,
    touched: Vec<(usize, Slots)>,
    backlog: Backlog,
    encoder: Encoder,
    /// The number of the send under way.
    send: u64,
    /// By kind: whether each client has its own blocks of it, and whether a row changed on this tick.
    filtered: Vec<bool>,
    has_changed: Vec<bool>,
    /// The kinds that this sending is the first to filter.
    newly_filtered: Vec<u16>,
    /// Whether this is the first sending that filters.
    is_starting_to_filter: bool,
    is_filtering: bool,
    /// By kind: whether its events run hooks on a client. And whether any field has a change hook.
    has_hooks: Vec<bool>,
    has_change_hooks: bool,
    /// Whether this send's shared rows run change hooks, and the entities that those are passed.
    shared_hooks: (bool, Vec<AnyId>),
    /// The entities that a call or a hook of the next send reads.
    urgent: FxHashSet<AnyId>,
    /// Those whose hooks also read the entities in their fields.
    naming: Vec<AnyId>,
    /// The entities that change hands in this send, each with its owner as far as the outbox has been
    /// told. And the clients to which one came into view, with its last owner.
    owners: FxHashMap<AnyId, Option<PeerId>>,
    revealed: FxHashSet<(PeerId, AnyId)>,
    /// The entities on which an owner has been sent a call since the last send, as they were then.
    pub(crate) owners_views: FxHashMap<(AnyId, PeerId), Vec<(Site, RowPacker)>>,
    parting: BTreeMap<AnyId, parting::Parting>,
    named: Vec<AnyId>,
    rig: Vec<AnyId>,
    scratch: BitWriter,
}

impl Publisher {
    pub(crate) fn new(world: &World) -> Self {
        let registry = world.registry.clone();
        let kinds = 0..registry.kinds.len() as u16;
        Self {
            has_hooks: kinds
                .map(|kind| world.code.has_lifecycle_hooks(kind))
                .collect(),
            has_change_hooks: (registry.kinds.iter()).any(|it| !it.view(true).watched.is_empty()),
            shared_hooks: Default::default(),
            urgent: FxHashSet::default(),
            naming: Vec::new(),
            owners: FxHashMap::default(),
            revealed: FxHashSet::default(),
            owners_views: FxHashMap::default(),
            parting: BTreeMap::new(),
            named: Vec::new(),
            shared: BlockMap::default(),
            lent: Arc::default(),
            entities: vec![Vec::new(); registry.kinds.len()],
            subscribers: BTreeMap::new(),
            packed: RowPacker::new(registry.field_rules().limits),
            touched: Vec::new(),
            backlog: Backlog::default(),
            encoder: Encoder::default(),
            send: 0,
            filtered: vec![false; registry.kinds.len()],
            has_changed: vec![false; registry.kinds.len()],
            newly_filtered: Vec::new(),
            is_starting_to_filter: false,
            is_filtering: false,
            rig: Vec::new(),
            scratch: BitWriter::default(),
            registry,
        }
    }

    /// A peer that resumes owns entities already, to which the next capture must give private rows.
    pub(crate) fn subscribe(&mut self, world: &mut World, peer: PeerId) {
        for id in world.all_owned_by(peer).collect::<Vec<_>>() {
            world.table_mut(id.kind).touch(id.index as usize);
        }
        let mut subscriber = Subscriber::default();
        for (kind, _) in (0..).zip(&self.filtered).filter(|it| *it.1) {
            Arc::make_mut(&mut subscriber.disclosures).start_filtering(kind, Tick(0));
        }
        self.subscribers.insert(peer, subscriber);
    }

    pub(crate) fn unsubscribe(&mut self, peer: PeerId) {
        self.subscribers.remove(&peer);
        self.parting.retain(|_, it| it.peer != peer);
        // Its rows go with it, and must not be taken for those of its next connection.
        for entity in self.entities.iter_mut().flatten() {
            entity.private.take_if(|(owner, _)| *owner == peer);
        }
    }

    /// Quantises every entity that the game has touched, and records those that changed.
    pub(crate) fn capture(&mut self, world: &mut World) {
        world.state_mut::<Rewindable>().archive = None;
        if self.registry.stamps_views() {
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
            (self.backlog).retain(&mut self.shared, |id, _| {
                !self.filtered[usize::from(id.kind)]
            });
        }
        self.send = world.tick.0 / registry.send_interval;
        self.encoder.begin();
        self.free_parting_rows(world.tick);
        let mut touched = std::mem::take(&mut self.touched);
        for kind in 0..registry.kinds.len() as u16 {
            self.has_changed[usize::from(kind)] = false;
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
        let (has_fired, named) = &mut self.shared_hooks;
        named.clear();
        *has_fired = self.has_change_hooks && self.backlog.fire_hooks(world, &self.shared, named);
    }

    fn capture_block(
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
            let block = self.shared.entry(id);
            let rows = slots & block.filled();
            if world.pack_block(kind, number, rows, &mut self.packed) {
                block.write_plain(registry, id, rows, self.packed.words(), world.tick);
                slots &= !rows;
            }
        }
        for slot in each_slot(slots) {
            self.capture_entity(world, registry, kind, number * SLOTS + slot);
        }
        let block = self.shared.entry(id);
        self.has_changed[usize::from(kind)] |= block.changes_on(world.tick).is_some();
        if !self.filtered[usize::from(kind)] {
            self.backlog.note(id, block, world.tick);
        }
        if registry.has_intervals && !id.layout(registry).watched.is_empty() {
            for slot in each_slot(touched) {
                self.hurry_for_changes(world, world.table(kind).slots[number * SLOTS + slot].id);
            }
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
        let handle = RowHandle::shared(id);
        let block = self.shared.entry(handle.block);
        let is_waiting = block.record(world, registry, handle, &self.packed, is_urgent);
        let entity = grown(&mut self.entities[usize::from(kind)], slot);
        if entity.is_withheld && block.row(handle).is_some() {
            entity.is_withheld = false;
            world.outbox.insert(0, Outgoing::Spawned(id));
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

    /// Sends the blocks that a client is behind on.
    pub(crate) fn send_state(
        &mut self,
        sending: SendContext<'_>,
        outlet: &mut impl Outlet,
    ) -> Sent {
        let is_crowded = self.subscribers.len() >= CROWD;
        let Some(subscriber) = self.subscribers.get_mut(&sending.peer) else {
            return Sent::default();
        };
        let mut hidden_fields = 0;
        for (number, kind) in self.registry.kinds.iter().enumerate() {
            let may_differ = self.has_changed[number] || !kind.observer_view.conditional.is_empty();
            if self.filtered[number] && may_differ {
                hidden_fields +=
                    subscriber.mirror(sending.world, &self.shared, sending.peer, number as u16);
            }
        }
        let (world, peer) = (sending.world, sending.peer);
        let send_rate = self.registry.protocol.send_rate.into();
        (subscriber.recent).forget(self.send, send_rate, sending.events_run);
        let subscriber = match self.has_change_hooks {
            true => {
                self.carry_for_changes(world, peer, outlet);
                self.subscribers.get_mut(&peer).expect(SUBSCRIBED)
            }
            false => subscriber,
        };
        let pass = Pass {
            world,
            encoder: &mut self.encoder,
            outlet,
            now: self.send,
            is_crowded,
            sent: Sent::default(),
        };
        let sent = subscriber.send(pass, sending, &mut self.shared, self.backlog.ids());
        if !subscriber.awaited.is_empty() {
            let awaited = std::mem::take(&mut subscriber.awaited);
            // The budget may have kept those rows back, and for any length of time.
            if sent.was_limited {
                self.carry(world, peer, &awaited, outlet);
            }
        }
        Sent {
            hidden_fields,
            ..sent
        }
    }

    /// How many private rows a client must get in this sending to have all of them as they are now.
    pub(crate) fn private_rows_due(&self, peer: PeerId) -> u32 {
        let subscriber = self.subscribers.get(&peer);
        subscriber.map_or(0, Subscriber::private_rows_due)
    }

    /// Ends a sending, and lets the world rewind through the frames until the next.
    pub(crate) fn lend(&mut self, world: &mut World) {
        (self.backlog).retain(&mut self.shared, |_, block| block.wanted_on == world.tick);
        *Arc::make_mut(&mut self.lent) = std::mem::take(&mut self.shared);
        world.state_mut::<Rewindable>().archive = Some(self.lent.clone());
        if self.registry.stamps_views() {
            let now = world.tick;
            for (&peer, subscriber) in &mut self.subscribers {
                if let Some(lent) = world.peer_state_mut(peer) {
                    *lent = subscriber.lend(now);
                }
            }
        }
    }

    /// A client has decoded and stored the datagram of this number.
    pub(crate) fn handle_ack(&mut self, peer: PeerId, datagram: u64) {
        if let Some(subscriber) = self.subscribers.get_mut(&peer) {
            subscriber.handle_ack(datagram);
        }
    }

    /// A client has received `count` rows over the stream in all.
    pub(crate) fn handle_rows_arrived(&mut self, peer: PeerId, count: u64) {
        if let Some(subscriber) = self.subscribers.get_mut(&peer) {
            subscriber.handle_rows_arrived(count);
        }
    }

    fn release_row(&mut self, id: AnyId, now: Tick) {
        if let Some((peer, handle)) = self.entity(id).private.take()
            && let Some(subscriber) = self.subscribers.get_mut(&peer)
        {
            subscriber.free_row(&self.registry, handle, now);
        }
    }

    fn subscriber(&mut self, peer: PeerId) -> &mut Subscriber {
        self.subscribers.get_mut(&peer).expect(SUBSCRIBED)
    }

    fn entity(&mut self, id: AnyId) -> &mut Published {
        grown(&mut self.entities[usize::from(id.kind)], id.index as usize)
    }
}
