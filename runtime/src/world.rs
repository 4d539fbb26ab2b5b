//! The entities, peers and resources of one side of a session, and the contexts that reach them.
//!
//! A world never calls upward. What it needs sent, it leaves in its outbox.

mod blend;
mod calls;
mod codegen;
mod context;
mod entity;
mod event;
mod guard;
mod hierarchy;
mod history;
mod id;
mod identity;
mod interpolate;
mod layer;
mod layers;
mod lifecycle;
mod mailbox;
mod message;
mod methods;
mod networked;
mod owner_writes;
mod panics;
mod past;
#[cfg(feature = "physics")]
pub mod physics;
mod player_slots;
mod pose;
mod provisional;
mod registry;
mod relevance;
mod role;
mod row;
mod sample;
mod server_context;
mod step;
mod table;
mod teardown;
mod vtable;

use std::{
    any::{Any, TypeId},
    collections::{BTreeMap, HashMap, VecDeque},
    fmt,
    sync::Arc,
    time::Duration,
};

pub(crate) use self::{
    blend::Blend,
    calls::{Call, MAX_INPUT_CALL_BYTES, Recipients, check_value},
    history::{BlockHistory, BlockSnapshot},
    layer::Reach,
    layers::LayerChange,
    lifecycle::Outgoing,
    message::{Charge, QueuedMessage, RELIABLE_WINDOW, Window, Windows},
    owner_writes::OwnerWrite,
    panics::panic_message,
    past::{Archive, Disclosures, ViewTimestamp},
    player_slots::Host,
    registry::GameCode,
    relevance::{PeerInterest, Sight},
    sample::{Sample, Trail},
    table::{Presence, SlotIndex, Table},
};
pub use self::{
    blend::Blender,
    codegen::{FieldList, OneAnnotatedBlock, Probe, ProbeFallback, is_visible, refuses},
    context::{ClientCx, Cx, ServerCx},
    entity::{Entity, Fields, Game, Member},
    event::{AccessError, Event, SpawnError, Warning},
    id::Id,
    identity::Identity,
    interpolate::{Interpolate, interpolate_angle},
    layer::{Layer, LayerLoad},
    message::{DecodeError, Message, MessageKind, SendError, To},
    methods::{Hook, Methods, RpcSpec},
    networked::Networked,
    past::{NoStamp, Past},
    pose::PosePart,
    registry::{Registry, Settings},
    relevance::{Concealment, Interest, Relevance, Sightline, Viewpoint},
    role::Role,
    row::{RowPacker, RowReader, on_change},
};
use self::{
    hierarchy::Rigs, identity::PeerStatus, layers::Layers, lifecycle::Command, mailbox::Mailbox,
    owner_writes::Accepted, panics::Panics, player_slots::PlayerSlots, provisional::Provisionals,
    step::Stepping,
};
use crate::{
    clock::Tick,
    protocol::{AnyId, PeerId, Reason, TypeRegistry},
};

/// A value of a type that only the game knows.
pub(crate) type Erased = Box<dyn Any + Send + Sync>;

/// A value of the game's input type. A step borrows it while its context borrows the world.
type Input = Arc<dyn Any + Send + Sync>;

/// What a world knows of a peer on its roster.
#[derive(Default)]
pub(crate) struct Peer {
    /// A client knows only its own.
    pub(crate) input: Option<Input>,
    /// Whether `input` stands in for one that has not arrived.
    pub(crate) is_guessed: bool,
    /// What the player saw when they gave `input`.
    pub(crate) stamp: Option<ViewTimestamp>,
    /// If a button in `input` was pressed, the tick of that. On the server it may be an earlier one.
    pub(crate) pressed_on: Option<Tick>,
    pub(crate) round_trip: Option<Duration>,
    pub(crate) interest: PeerInterest,
    windows: Windows,
}

/// One side's entities, roster, clock and resources: the server's, or one client's.
///
/// Every context dereferences to its world, so `cx.get(id)` and `cx.tick()` are the methods
/// here. The main loop reaches it through [`Session::world`](crate::Session::world).
pub struct World {
    pub(crate) registry: Arc<TypeRegistry>,
    pub(crate) code: Arc<GameCode>,
    is_server: bool,
    /// On a server: whether this machine has a player too, whose world reports shared layers.
    pub(crate) is_hosted: bool,
    pub(crate) local_peer: Option<PeerId>,
    pub(crate) peers: BTreeMap<PeerId, Peer>,
    pub(crate) peer_status: PeerStatus,
    pub(crate) seed: u64,
    /// On a server: the seed that no client is sent.
    pub(crate) private_seed: u64,
    pub(crate) tick: Tick,
    /// The server's clock in ticks, or a client's estimate of it.
    pub(crate) server_position: f64,
    tables: Vec<Table>,
    resources: HashMap<TypeId, Erased>,
    /// How many handlers are on the stack.
    depth: u32,
    /// What runs when the outermost handler returns.
    commands: VecDeque<Command>,
    pub(crate) outbox: Vec<Outgoing>,
    /// Server RPCs that the server's own code called, each with the peer that it was running for.
    pub(crate) own_calls: Vec<(Call, Option<PeerId>)>,
    /// The peers to disconnect after the next send.
    pub(crate) kicks: Vec<(PeerId, Reason)>,
    pub(crate) panics: Panics,
    is_ending: bool,
    pub(crate) mailbox: Mailbox,
    pub(crate) spare_packers: Vec<RowPacker>,
    spare_slots: Vec<SlotIndex>,
    spare_ids: Vec<AnyId>,
    pub(crate) stepping: Stepping,
    pub(crate) provisionals: Provisionals,
    /// On a client: the newest of its inputs that the server is known to have used.
    pub(crate) consumed_input: Option<Tick>,
    /// What the player saw, while their step or `with_input` call runs.
    pub(crate) stamp: Option<ViewTimestamp>,
    pub(crate) archive: Option<Arc<dyn Archive>>,
    /// In ticks.
    pub(crate) max_rewind: f64,
    /// The matches that this side serves or takes part in, which only the session understands.
    pub(crate) matches: Option<Erased>,
    pub(crate) rigs: Rigs,
    pub(crate) layers: Layers,
    pub(crate) slots: PlayerSlots,
    pub(crate) interest: Interest,
    /// Counts the changes to `interest` and to the peers' overrides.
    pub(crate) rules_version: u64,
    /// Whether anything has ever been hideable, so that each client is told of entities apart.
    pub(crate) is_filtering: bool,
    is_despawn_unseen: bool,
    accepted: BTreeMap<AnyId, Accepted>,
    /// The messages to send that have no place among the calls.
    pub(crate) post: Vec<QueuedMessage>,
    /// On a client, while it is joined: what it has sent.
    pub(crate) uplink: Option<Windows>,
}

impl World {
    pub(crate) fn for_server<G: Game>(code: Arc<GameCode>, game: G, seed: u64) -> Self {
        let mut world = Self {
            is_server: true,
            seed,
            is_filtering: (code.registry.kinds.iter())
                .any(|kind| kind.is_conditional || !kind.observer_view.conditional.is_empty()),
            ..Self::for_client(code)
        };
        world.spawn(game, None);
        world
    }

    pub(crate) fn for_client(code: Arc<GameCode>) -> Self {
        Self {
            tables: code.vtables.iter().map(|it| it.new_table()).collect(),
            registry: code.registry.clone(),
            code,
            is_server: false,
            is_hosted: false,
            local_peer: None,
            peers: BTreeMap::new(),
            peer_status: PeerStatus::default(),
            seed: 0,
            private_seed: 0,
            tick: Tick(0),
            server_position: 0.0,
            resources: HashMap::new(),
            depth: 0,
            commands: VecDeque::new(),
            outbox: Vec::new(),
            own_calls: Vec::new(),
            kicks: Vec::new(),
            panics: Panics::default(),
            is_ending: false,
            mailbox: Mailbox::default(),
            spare_packers: Vec::new(),
            spare_slots: Vec::new(),
            spare_ids: Vec::new(),
            stepping: Stepping::default(),
            provisionals: Provisionals::default(),
            consumed_input: None,
            stamp: None,
            archive: None,
            max_rewind: 0.0,
            matches: None,
            rigs: Rigs::default(),
            layers: Layers::default(),
            slots: PlayerSlots::default(),
            interest: Interest::default(),
            rules_version: 0,
            is_filtering: false,
            is_despawn_unseen: false,
            accepted: BTreeMap::new(),
            post: Vec::new(),
            uplink: None,
        }
    }

    /// The entity, unless it is absent or one of its own handlers is running.
    pub fn get<T: Entity>(&self, id: Id<T>) -> Option<&T> {
        let table = self.tables.get(usize::from(T::KIND))?;
        table.values().get(self.find_visible(id.into())?)?.as_ref()
    }

    /// Every entity of a type, except those whose handlers are running.
    pub fn iter<T: Entity>(&self) -> impl Iterator<Item = (Id<T>, &T)> {
        let table = self.tables.get(usize::from(T::KIND)).into_iter();
        (table.flat_map(|table| table.slots.iter().zip(table.values())))
            .filter(|(slot, _)| slot.is_visible())
            .filter_map(|(slot, value)| Some((slot.id.cast(), value.as_ref()?)))
    }

    /// The id of every entity of a type. It borrows nothing, so the loop may call `cx.with`.
    pub fn ids<T: Entity>(&self) -> Vec<Id<T>> {
        let slots = self
            .table_of::<T>()
            .into_iter()
            .flat_map(|table| &table.slots);
        let visible = slots.filter(|slot| slot.is_visible());
        visible.map(|slot| slot.id.cast()).collect()
    }

    /// The entities of a type that `peer` owns.
    pub fn owned_by<T: Entity>(&self, peer: PeerId) -> impl Iterator<Item = Id<T>> {
        let slots = self.table_of::<T>().into_iter();
        (slots.flat_map(move |table| table.owned_by(peer).map(|slot| &table.slots[slot])))
            .filter(|slot| slot.is_visible())
            .map(|slot| slot.id.cast())
    }

    /// Whether the entity exists in this world.
    pub fn contains(&self, id: impl Into<AnyId>) -> bool {
        self.find_visible(id.into()).is_some()
    }

    /// The peer that owns the entity. `None` if the server does, or if it is absent.
    pub fn owner_of(&self, id: impl Into<AnyId>) -> Option<PeerId> {
        self.slot(id.into())?.owner
    }

    /// What this world is to the entity. Empty if it is absent.
    pub fn role_of(&self, id: impl Into<AnyId>) -> Role {
        match self.slot(id.into()).map(|slot| self.is_owner(slot.owner)) {
            None => Role::empty(),
            Some(true) if self.is_server => Role::Server | Role::Owner,
            Some(false) if self.is_server => Role::Server,
            Some(true) => Role::Client | Role::Owner,
            Some(false) => Role::Client | Role::Observer,
        }
    }

    /// Whether this is the server's world.
    pub fn is_server(&self) -> bool {
        self.is_server
    }

    /// The roster, in order of joining.
    pub fn peers(&self) -> Vec<PeerId> {
        self.peers.keys().copied().collect()
    }

    /// The peer whose world this is. `None` on the server, and before joining.
    pub fn local_peer(&self) -> Option<PeerId> {
        self.local_peer
    }

    /// The round trip between a peer and the server. A client knows only its own.
    pub fn round_trip(&self, peer: PeerId) -> Option<Duration> {
        self.peers.get(&peer)?.round_trip
    }

    /// A random number that the server and all its clients share, for what each builds alike, such
    /// as terrain. For loot, deals and whatever else players must not foresee, use
    /// [`ServerCx::private_seed`].
    pub fn seed(&self) -> u64 {
        self.seed
    }

    /// The tick that this world is on. A client's runs ahead of the server's, by just enough for
    /// its inputs to arrive in time. After a stall it skips, so compare it with `>=`.
    pub fn tick(&self) -> Tick {
        self.tick
    }

    /// On a client, the tick of the newest of its inputs that the server is known to have used.
    pub fn consumed_input(&self) -> Option<Tick> {
        self.consumed_input
    }

    /// The length of a tick, in seconds.
    pub fn dt(&self) -> f32 {
        1.0 / self.registry.rate.0 as f32
    }

    /// The tick that the server is on now. A client estimates it.
    pub fn server_tick(&self) -> Tick {
        Tick::reached_at(self.server_position)
    }

    /// How long the server has been running. A client estimates it. It never runs backwards.
    pub fn server_time(&self) -> Duration {
        self.registry.rate.time(self.server_position)
    }

    /// This world's value of a type that is not networked, such as the level's geometry.
    pub fn resource<R: 'static>(&self) -> Option<&R> {
        self.resources.get(&TypeId::of::<R>())?.downcast_ref()
    }

    pub(crate) fn insert_resource<R: Send + Sync + 'static>(&mut self, resource: R) {
        self.resources.insert(TypeId::of::<R>(), Box::new(resource));
    }

    pub(crate) fn resource_or_default<R: Default + Send + Sync + 'static>(&mut self) -> &mut R {
        let entry = self.resources.entry(TypeId::of::<R>());
        let resource = entry.or_insert_with(|| Box::new(R::default()));
        (resource.downcast_mut()).expect("a resource is kept under its own type")
    }

    /// Whether an entity with this `owner` is this world's own.
    pub(crate) fn is_owner(&self, owner: Option<PeerId>) -> bool {
        owner == self.local_peer && (self.is_server || owner.is_some())
    }

    #[inline]
    pub(crate) fn table(&self, kind: u16) -> &Table {
        &self.tables[usize::from(kind)]
    }

    #[inline]
    pub(crate) fn table_mut(&mut self, kind: u16) -> &mut Table {
        &mut self.tables[usize::from(kind)]
    }

    /// The slot of a live entity. The id may have come from a remote peer.
    #[inline]
    pub(crate) fn find(&self, id: AnyId) -> Option<SlotIndex> {
        self.tables.get(usize::from(id.kind))?.find(id)
    }

    #[inline]
    fn find_visible(&self, id: AnyId) -> Option<SlotIndex> {
        self.find(id)
            .filter(|&slot| !self.table(id.kind).slots[slot].is_hidden)
    }

    /// The entities of every type that a peer owns. On the server some may have departed.
    pub(crate) fn all_owned_by(&self, peer: PeerId) -> impl Iterator<Item = AnyId> {
        (self.tables.iter())
            .flat_map(move |table| table.owned_by(peer).map(|slot| table.slots[slot].id))
    }

    /// Every live entity, the game first.
    pub(crate) fn all_ids(&self) -> Vec<AnyId> {
        let slots = self.tables.iter().flat_map(Table::live);
        slots.map(|(_, slot)| slot.id).collect()
    }

    /// Reports each time, and logs the first.
    pub(crate) fn warn(&mut self, warning: Warning) {
        self.mailbox.log(&warning);
        self.mailbox.events.push(Event::Warning(warning));
    }

    pub(crate) fn warn_once(&mut self, warning: Warning) {
        if self.mailbox.log(&warning) {
            self.mailbox.events.push(Event::Warning(warning));
        }
    }

    fn slot(&self, id: AnyId) -> Option<&table::Slot> {
        self.find(id).map(|slot| &self.table(id.kind).slots[slot])
    }

    /// `None` if it is empty, or `T` is a type of another game.
    fn table_of<T: Entity>(&self) -> Option<&Table> {
        let table = self.tables.get(usize::from(T::KIND));
        table.filter(|table| !table.values::<T>().is_empty())
    }

    fn take_packer(&mut self) -> RowPacker {
        let spare = self.spare_packers.pop();
        let mut row = spare.unwrap_or_else(|| RowPacker::new(self.registry.field_rules().limits));
        row.clear();
        row.allow_offsets(self.layers.has_offsets);
        row
    }
}

impl fmt::Debug for World {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("World")
            .field("local_peer", &self.local_peer)
            .field("tick", &self.tick)
            .finish_non_exhaustive()
    }
}
