//! The server's side of replication.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use super::{
    Outlet, Subscriber,
    block::Block,
    change::Step,
    seat::{BlockId, BlockMap, Seat, grown},
    subscriber::Sending,
};
use crate::{
    clock::Tick,
    wire::BitWriter,
    world::{AnyId, Blueprint, Outgoing, PeerId, Presence, RowPacker, SlotIndex, World},
};

/// An entity as clients know it, or are about to.
#[derive(Clone, Copy, Debug, Default)]
struct Published {
    /// Set once clients have been sent its spawn.
    id: Option<AnyId>,
    /// The owner that clients have been told of.
    owner: Option<PeerId>,
    /// Its seat in a private block of its present owner.
    private: Option<(PeerId, Seat)>,
    /// Its spawn is held back, because a field breaks a limit.
    is_withheld: bool,
}

/// Records the server's world, and tells each client what it lacks.
///
/// On each tick that sends state, call [`capture`](Self::capture); then [`publish`](Self::publish)
/// for each item of the world's outbox; [`introduce`](Self::introduce) for each new client; and
/// [`send_state`](Self::send_state) for every client; and last [`lend`](Self::lend).
pub(crate) struct Publisher {
    blueprint: Arc<Blueprint>,
    /// The shared blocks are here from `capture` to `lend`, and in `lent` otherwise.
    shared: BlockMap<Block>,
    lent: Arc<BlockMap<Block>>,
    /// By kind and slot.
    entities: Vec<Vec<Published>>,
    subscribers: BTreeMap<PeerId, Subscriber>,
    packed: RowPacker,
    touched: Vec<SlotIndex>,
    changed: Vec<BlockId>,
    scratch: BitWriter,
}

impl Publisher {
    pub(crate) fn new(blueprint: Arc<Blueprint>) -> Self {
        Self {
            shared: BlockMap::default(),
            lent: Arc::default(),
            entities: vec![Vec::new(); blueprint.kinds.len()],
            subscribers: BTreeMap::new(),
            packed: RowPacker::new(blueprint.field_rules().limits),
            touched: Vec::new(),
            changed: Vec::new(),
            scratch: BitWriter::default(),
            blueprint,
        }
    }

    pub(crate) fn subscribe(&mut self, peer: PeerId) {
        self.subscribers.insert(peer, Subscriber::default());
    }

    pub(crate) fn unsubscribe(&mut self, peer: PeerId) {
        self.subscribers.remove(&peer);
    }

    /// Quantises every entity that the game has touched, and records those that changed.
    pub(crate) fn capture(&mut self, world: &mut World) {
        world.archive = None;
        // This copies only if the game is still holding a `Past`.
        self.shared = std::mem::take(Arc::make_mut(&mut self.lent));
        let blueprint = self.blueprint.clone();
        let mut touched = std::mem::take(&mut self.touched);
        for kind in 0..blueprint.kinds.len() as u16 {
            world.table_mut(kind).take_touched(&mut touched);
            for &slot in &touched {
                self.capture_entity(world, &blueprint, kind, slot);
            }
        }
        self.touched = touched;
        for id in self.changed.drain(..) {
            let rows = self
                .shared
                .entry(id)
                .track
                .newest()
                .map_or(0, |frame| frame.changed);
            for subscriber in self.subscribers.values_mut() {
                subscriber.handle_change(id, rows);
            }
        }
    }

    #[inline]
    fn capture_entity(
        &mut self,
        world: &mut World,
        blueprint: &Blueprint,
        kind: u16,
        slot: SlotIndex,
    ) {
        let entry = &world.table(kind).slots[slot];
        let (id, owner) = (entry.id, entry.owner);
        if entry.presence == Presence::Vacant {
            return;
        }
        let is_last = entry.presence == Presence::Departed;
        world.pack(kind, slot, false, &mut self.packed);
        let seat = Seat::shared(id);
        let block = self.shared.entry(seat.block);
        let recorded = block.record(world, blueprint, seat, &self.packed, is_last);
        if recorded.is_first_change {
            self.changed.push(seat.block);
        }
        let entity = grown(&mut self.entities[usize::from(kind)], slot);
        if entity.is_withheld && block.row(seat).is_some() {
            entity.is_withheld = false;
            world.outbox.insert(0, Outgoing::Spawned(id));
        }
        let has_owner_view = blueprint.kind(kind).owner_view.is_some();
        let is_owner_waiting =
            has_owner_view && self.capture_for_owner(world, blueprint, id, owner, is_last);
        if recorded.is_waiting || is_owner_waiting {
            world.table_mut(kind).touch(slot);
        }
    }

    /// Seats the entity with its owner and records that view. Returns whether a field is waiting.
    fn capture_for_owner(
        &mut self,
        world: &mut World,
        blueprint: &Blueprint,
        id: AnyId,
        owner: Option<PeerId>,
        is_last: bool,
    ) -> bool {
        if self.entity(id).private.map(|(peer, _)| peer) != owner {
            self.unseat(id, world.tick);
        }
        let Some((peer, subscriber)) = owner.and_then(|p| Some((p, self.subscribers.get_mut(&p)?)))
        else {
            return false;
        };
        let private = &mut self.entities[usize::from(id.kind)][id.index as usize].private;
        let (_, seat) = *private.get_or_insert_with(|| (peer, subscriber.take_seat(id.kind)));
        if blueprint.kind(id.kind).is_predicted {
            world.pack(id.kind, id.index as usize, true, &mut self.packed);
        }
        let block = subscriber.private.entry(seat.block);
        let recorded = block.record(world, blueprint, seat, &self.packed, is_last);
        let newest = block
            .track
            .newest()
            .filter(|frame| frame.tick == world.tick);
        if newest.is_some_and(|frame| frame.changed & seat.bit() != 0) {
            subscriber.handle_change(seat.block, seat.bit());
        }
        recorded.is_waiting
    }

    /// Whether clients have been told of the entity, and not yet of its despawn.
    pub(crate) fn is_published(&self, id: AnyId) -> bool {
        let entities = &self.entities[usize::from(id.kind)];
        entities
            .get(id.index as usize)
            .is_some_and(|entity| entity.id == Some(id))
    }

    /// Tells `clients` of a spawn, a despawn or a change of owner. Any other item is ignored.
    pub(crate) fn publish<'a, O: Outlet + 'a>(
        &mut self,
        world: &mut World,
        item: &Outgoing,
        clients: impl Iterator<Item = (PeerId, &'a mut O)>,
    ) {
        let owner_of = |id: AnyId| world.table(id.kind).slots[id.index as usize].owner;
        match *item {
            Outgoing::Spawned(id) => {
                let seat = Seat::shared(id);
                let is_recorded = self.shared.entry(seat.block).row(seat).is_some();
                let entity = self.entity(id);
                (entity.id, entity.owner) = (is_recorded.then_some(id), owner_of(id));
                entity.is_withheld = !is_recorded;
                for (peer, outlet) in clients.filter(|_| is_recorded) {
                    let key = world.table(id.kind).slots[id.index as usize].spawn_key;
                    let key = key.filter(|_| owner_of(id) == Some(peer));
                    self.tell(peer, id, Step::Spawn(owner_of(id), key), true, outlet);
                }
            }
            Outgoing::OwnerChanged(id) if self.is_published(id) => {
                let owner = owner_of(id);
                let before = std::mem::replace(&mut self.entity(id).owner, owner);
                let has_owner_view = self.blueprint.kind(id.kind).owner_view.is_some();
                for (peer, outlet) in clients.filter(|_| before != owner) {
                    let changes_view = has_owner_view && [before, owner].contains(&Some(peer));
                    self.tell(peer, id, Step::Owner(owner), changes_view, outlet);
                }
            }
            Outgoing::Despawned(id) => {
                let is_published = self.is_published(id);
                for (peer, outlet) in clients.filter(|_| is_published) {
                    let seat = self.seat_for(peer, id);
                    let is_stale = self
                        .subscribers
                        .get(&peer)
                        .is_some_and(|s| s.is_stale(seat));
                    self.tell(peer, id, Step::Despawn, is_stale, outlet);
                }
                let seat = Seat::shared(id);
                self.shared
                    .entry(seat.block)
                    .vacate(&self.blueprint, seat, world.tick);
                self.unseat(id, world.tick);
                *self.entity(id) = Published::default();
                world.vacate(id.kind, id.index as usize);
            }
            _ => {}
        }
    }

    /// Sends a new client the spawn of every entity: the game, then its own, then the others.
    pub(crate) fn introduce(&mut self, peer: PeerId, outlet: &mut impl Outlet) {
        let entities = self.entities.iter().flatten();
        let mut spawns: Vec<_> = entities.filter_map(|e| Some((e.id?, e.owner))).collect();
        spawns.sort_by_key(|&(id, owner)| (id != AnyId::GAME, owner != Some(peer)));
        for (id, owner) in spawns {
            self.tell(peer, id, Step::Spawn(owner, None), true, outlet);
        }
    }

    /// Sends the blocks that a client is behind on. An acknowledgement may take `patience`.
    pub(crate) fn send_state(
        &mut self,
        peer: PeerId,
        tick: Tick,
        now: Duration,
        patience: Duration,
        outlet: &mut impl Outlet,
    ) {
        let sending = Sending {
            blueprint: &self.blueprint,
            tick,
            now,
            patience,
        };
        if let Some(subscriber) = self.subscribers.get_mut(&peer) {
            subscriber.send(&mut self.shared, sending, outlet);
        }
    }

    /// How many private rows a client must get in this sending to have all of them as they are now.
    pub(crate) fn private_rows_due(&self, peer: PeerId) -> u32 {
        self.subscribers
            .get(&peer)
            .map_or(0, Subscriber::private_rows_due)
    }

    /// Ends a sending, and lets the world rewind through the frames until the next.
    pub(crate) fn lend(&mut self, world: &mut World) {
        *Arc::make_mut(&mut self.lent) = std::mem::take(&mut self.shared);
        world.archive = Some(self.lent.clone());
    }

    /// A client has decoded and stored the datagram of this number.
    pub(crate) fn handle_ack(&mut self, peer: PeerId, datagram: u64) {
        if let Some(subscriber) = self.subscribers.get_mut(&peer) {
            subscriber.handle_ack(&self.lent, datagram);
        }
    }

    /// A client has received `count` rows over the stream in all.
    pub(crate) fn handle_rows_arrived(&mut self, peer: PeerId, count: u64) {
        if let Some(subscriber) = self.subscribers.get_mut(&peer) {
            subscriber.handle_rows_arrived(&self.lent, count);
        }
    }

    fn tell(
        &mut self,
        peer: PeerId,
        id: AnyId,
        step: Step,
        with_state: bool,
        outlet: &mut impl Outlet,
    ) {
        let seat = self.seat_for(peer, id);
        let Some(subscriber) = self.subscribers.get_mut(&peer) else {
            return;
        };
        let blocks = if seat.block.is_private {
            &subscriber.private
        } else {
            &self.shared
        };
        let row = blocks.get(seat.block).and_then(|block| block.row(seat));
        let state = with_state.then(|| (seat, row.expect("a published entity has a row")));
        self.scratch.clear();
        subscriber
            .stream
            .write_change(&self.blueprint, id, step, state, &mut self.scratch);
        outlet.send_change(&self.scratch);
    }

    /// The seat from which a peer is sent an entity.
    fn seat_for(&mut self, peer: PeerId, id: AnyId) -> Seat {
        let private = self.entity(id).private.filter(|&(owner, _)| owner == peer);
        private.map_or(Seat::shared(id), |(_, seat)| seat)
    }

    fn unseat(&mut self, id: AnyId, now: Tick) {
        if let Some((peer, seat)) = self.entity(id).private.take()
            && let Some(subscriber) = self.subscribers.get_mut(&peer)
        {
            subscriber.free_seat(&self.blueprint, seat, now);
        }
    }

    fn entity(&mut self, id: AnyId) -> &mut Published {
        grown(&mut self.entities[usize::from(id.kind)], id.index as usize)
    }
}
