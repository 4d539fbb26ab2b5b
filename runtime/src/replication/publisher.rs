//! The server's side of replication.

mod telling;

use std::{collections::BTreeMap, sync::Arc};

use super::{
    Outlet, Sending, Sent, Subscriber,
    block::Block,
    seat::{BlockId, BlockMap, Seat, View, grown},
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
/// On each tick that sends state, call [`capture`](Self::capture); [`adjust`](Self::adjust) for each
/// client, if the world filters; [`publish`](Self::publish) for each item of the world's outbox;
/// [`reveal`](Self::reveal) what a new client should know; and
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
    /// By kind: whether each client has its own blocks of it, and whether a row changed on this tick.
    filtered: Vec<bool>,
    has_changed: Vec<bool>,
    /// Whether this is the first sending that filters.
    is_starting_to_filter: bool,
    is_filtering: bool,
    rig: Vec<AnyId>,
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
            filtered: vec![false; blueprint.kinds.len()],
            has_changed: vec![false; blueprint.kinds.len()],
            is_starting_to_filter: false,
            is_filtering: false,
            rig: Vec::new(),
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
        self.is_starting_to_filter =
            world.is_filtering && !std::mem::replace(&mut self.is_filtering, true);
        if self.is_starting_to_filter {
            for (is_filtered, kind) in self.filtered.iter_mut().zip(&blueprint.kinds) {
                *is_filtered =
                    !kind.is_always_relevant || !kind.observer_view.conditional.is_empty();
            }
        }
        let mut touched = std::mem::take(&mut self.touched);
        for kind in 0..blueprint.kinds.len() as u16 {
            world.table_mut(kind).take_touched(&mut touched);
            for &slot in &touched {
                self.capture_entity(world, &blueprint, kind, slot);
            }
        }
        self.touched = touched;
        self.has_changed.fill(false);
        for id in self.changed.drain(..) {
            self.has_changed[usize::from(id.kind)] = true;
            if self.filtered[usize::from(id.kind)] {
                continue;
            }
            let rows = self
                .shared
                .entry(id)
                .track
                .newest()
                .map_or(0, |frame| frame.changed);
            for subscriber in self.subscribers.values_mut() {
                subscriber.handle_change(id, rows, world.tick);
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
        if owner.is_some() && !blueprint.kind(kind).view(true).written.is_empty() {
            world.notice_server_writes(kind, slot);
        }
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
        let (_, seat) =
            *private.get_or_insert_with(|| (peer, subscriber.seating.take(id, View::Owner)));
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
            subscriber.handle_change(seat.block, seat.bit(), world.tick);
        }
        recorded.is_waiting
    }

    /// Sends the blocks that a client is behind on.
    pub(crate) fn send_state(&mut self, sending: Sending<'_>, outlet: &mut impl Outlet) -> Sent {
        let Some(subscriber) = self.subscribers.get_mut(&sending.peer) else {
            return Sent::default();
        };
        let mut hidden_fields = 0;
        for (number, kind) in self.blueprint.kinds.iter().enumerate() {
            let may_differ = self.has_changed[number] || !kind.observer_view.conditional.is_empty();
            if self.filtered[number] && may_differ {
                hidden_fields +=
                    subscriber.mirror(sending.world, &self.shared, sending.peer, number as u16);
            }
        }
        Sent {
            hidden_fields,
            ..subscriber.send(&mut self.shared, sending, outlet)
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
