//! The server's side of replication.

mod capture;
mod causes;
mod fan_out;
mod lifecycle;
mod parting;
mod promotion;
mod stand_in;

use std::{collections::BTreeMap, sync::Arc};

use rustc_hash::{FxHashMap, FxHashSet};

pub(crate) use self::{fan_out::Recipient, stand_in::StandIn};
use super::{archive::Archive, backlog::Backlog, subscriber::Workspace};
use crate::{
    clock::Tick,
    protocol::{AnyId, PeerId, Site, Slots, TypeRegistry},
    replication::{
        Rewindable, Subscriber,
        coding::{
            blobs::BlobWriter,
            handle::{RowHandle, View, grown},
        },
    },
    wire::BitWriter,
    world::{RowPacker, World},
};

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
/// client, if the world filters, and [`tell_moves`](Self::tell_moves); [`publish`](Self::publish) for each item of the world's outbox;
/// [`reveal`](Self::reveal) what a new client should know; and
/// [`send_state`](Self::send_state); and last [`lend`](Self::lend).
pub(crate) struct Publisher {
    registry: Arc<TypeRegistry>,
    /// The shared blocks are here from `capture` to `lend`, and in `lent` otherwise.
    shared: Archive,
    lent: Arc<Archive>,
    promotions: promotion::Promotions,
    /// By kind and slot.
    entities: Vec<Vec<Published>>,
    subscribers: BTreeMap<PeerId, Subscriber>,
    packed: RowPacker,
    touched: Vec<(usize, Slots)>,
    backlog: Backlog,
    /// One for each thread that sends.
    workspaces: Vec<Workspace>,
    blobs: BlobWriter,
    /// The number of the send under way.
    send: u64,
    /// By kind: whether each client has its own blocks of it, and the last send on which a row changed.
    filtered: Vec<bool>,
    changed_on: Vec<u64>,
    /// How many frames a rewind needs, beside those for slow fields.
    rewind_frames: usize,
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
            shared: Archive::default(),
            promotions: Default::default(),
            lent: Arc::default(),
            entities: vec![Vec::new(); registry.kinds.len()],
            subscribers: BTreeMap::new(),
            packed: RowPacker::new(registry.field_rules().limits),
            touched: Vec::new(),
            backlog: Backlog::default(),
            workspaces: Vec::new(),
            blobs: BlobWriter::default(),
            send: 0,
            filtered: vec![false; registry.kinds.len()],
            changed_on: vec![0; registry.kinds.len()],
            rewind_frames: 0,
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
        let subscriber = self.subscribers.remove(&peer).unwrap_or_default();
        self.parting.retain(|_, it| it.peer != peer);
        // Its rows go with it, and must not be taken for those of its next connection.
        for (kind, entities) in (0..).zip(&mut self.entities) {
            for &index in subscriber.allocator.ever_taken(kind, View::Owner) {
                if let Some(entity) = entities.get_mut(index as usize) {
                    entity.private.take_if(|(owner, _)| *owner == peer);
                }
            }
        }
    }

    /// Ends a sending, and lets the world rewind through the frames until the next.
    pub(crate) fn lend(&mut self, world: &mut World) {
        self.forget_delivered_blocks(world.tick);
        self.blobs.clear();
        if self
            .send
            .is_multiple_of(self.registry.timing.send_rate.into())
        {
            self.review_active_set(world.tick);
            self.shared.shrink(&self.registry, self.send);
            for entities in &mut self.entities {
                let is_used =
                    |it: &Published| it.id.is_some() || it.is_withheld || it.private.is_some();
                entities.truncate(
                    entities
                        .iter()
                        .rposition(is_used)
                        .map_or(0, |last| last + 1),
                );
                entities.shrink_to(4 * entities.len());
            }
        }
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
