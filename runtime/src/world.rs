//! The entities, peers and resources of one side of a session, and the contexts that reach them.
//!
//! A world names no feature and never calls upward. Features keep their state in it and observe it, as
//! `features.rs` shows, and what it needs sent it leaves in its outbox.

mod blend;
mod codegen;
mod context;
mod entity;
mod event;
mod features;
mod guard;
mod hierarchy;
mod id;
#[cfg(feature = "physics")]
mod journal;
mod lifecycle;
mod loading;
mod local_ids;
mod mailbox;
mod methods;
mod panics;
mod parts;
mod pose;
mod registry;
mod role;
mod roster;
mod row;
mod scope;
mod server_context;
mod session;
mod slot_set;
mod table;
mod teardown;
mod vtable;

use std::{
    any::Any,
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
    time::Duration,
};

use glam::Vec3;

#[cfg(quic)]
pub(crate) use self::session::SharedResources;
pub(crate) use self::session::Wrap;
pub(crate) use self::{
    blend::Blend,
    codegen::Checks,
    features::{Lifecycle, TypeMap},
    id::Renumbering,
    lifecycle::Outgoing,
    loading::Loading,
    mailbox::Queue,
    methods::{ArgumentList, Arguments},
    panics::panic_message,
    registry::GameCode,
    roster::Host,
    row::check_value,
    server_context::not_the_game,
    session::Driver,
    slot_set::SlotSet,
    table::{Presence, Slot, SlotIndex, Table},
    vtable::Condition,
};
pub use self::{
    blend::Blender,
    codegen::{
        Block, Concealment, FieldList, ImplBlock, Probe, ProbeFallback, SavedList, TypeInfo,
        is_entity, is_local, is_visible, refuses,
    },
    context::{ClientCx, Cx, ServerCx},
    entity::{AnyEntity, Entity, Fields, Game, ListedUnderEntities, Networked, Part, Scoped},
    event::{AccessError, Event, SpawnError, Warning},
    id::Id,
    methods::{Hook, Methods, RpcSpec},
    parts::{PartList, PartOwner},
    pose::PosePart,
    registry::{EntityList, Registry, Settings},
    role::Role,
    row::{RowPacker, RowReader, on_change},
    scope::{
        AnyGame, AnyPart, Asks, EntityOf, Fits, HasChannel, HasNeeds, Held, InGame, KnowsGame,
        KnowsInput, Lists, known, known_mut,
    },
    session::{Session, Status},
};
use self::{
    hierarchy::Rigs, lifecycle::Handlers, local_ids::LocalIds, mailbox::Mailbox, panics::Panics,
    roster::Peer,
};
#[cfg(feature = "physics")]
pub(crate) use self::{panics::QueryPanics, vtable::EntityVTable};
use crate::{
    clock::Tick,
    protocol::{AnyId, PeerId, Reason, TypeRegistry},
};

/// A value of a type that only the game knows.
pub(crate) type Erased = Box<dyn Any + Send + Sync>;

/// A value of the game's input type. A step borrows it while its context borrows the world.
pub(crate) type Input = Arc<dyn Any + Send + Sync>;

/// One side's entities, roster, clock and resources: the server's, or one client's.
///
/// Every context dereferences to its world, so `cx.get(id)` and `cx.tick()` are the methods
/// here. The main loop reaches it through [`Session::world`](crate::Session::world).
///
/// ```
/// # include!(concat!(env!("CARGO_MANIFEST_DIR"), "/doc-examples/house.rs"));
/// # fn main() {
/// let sim = Sim::new(House, 2, Link::perfect());
/// let world: &World = sim.clients[1].world();
/// assert_eq!(world.peers().len(), 2);
/// for (id, _player) in world.iter::<Player>() {
///     assert!(world.peers().contains(&world.owner_of(id).unwrap()));
/// }
/// # }
/// ```
pub struct World {
    pub(crate) registry: Arc<TypeRegistry>,
    pub(crate) code: Arc<GameCode>,
    is_server: bool,
    pub(crate) seed: u64,
    /// On a server: the seed that no client is sent.
    pub(crate) private_seed: u64,
    pub(crate) tick: Tick,
    /// What the game sets before this, it sets each time that it starts. So a save leaves that to it.
    pub(crate) has_ticked: bool,
    /// The server's clock in ticks, or a client's estimate of it.
    pub(crate) server_position: f64,

    pub(crate) peers: BTreeMap<PeerId, Peer>,
    pub(crate) local_peer: Option<PeerId>,
    pub(crate) host: Host,
    /// On a client that is resuming: the roster from before, less those that the server has named
    /// again. Events tell only of how the two differ.
    former_peers: Option<BTreeSet<PeerId>>,
    /// The peers to disconnect after the next send.
    pub(crate) kicks: Vec<(PeerId, Reason)>,

    tables: Vec<Table>,
    pub(crate) rigs: Rigs,
    pub(crate) local_ids: LocalIds,
    /// Whether positions may leave their codec's range when they are packed.
    pub(crate) has_offsets: bool,
    pub(crate) spare_packers: Vec<RowPacker>,
    spare_slots: Vec<SlotIndex>,

    pub(crate) handlers: Handlers,
    pub(crate) panics: Panics,
    pub(crate) outbox: Vec<Outgoing>,
    pub(crate) mailbox: Mailbox,

    /// The game's values, and those of Tickwire's features.
    pub(crate) resources: TypeMap,
    pub(crate) features: TypeMap,
    observers: TypeMap,
    /// Set while a replay is being recorded. It outlasts a resume, as observers do not.
    pub(crate) tap: Option<fn(&mut World, &dyn Any)>,
}

impl World {
    pub(crate) fn for_server<G: Game>(code: Arc<GameCode>, game: G, seeds: [u64; 2]) -> Self {
        let mut world = Self::empty_server(code, seeds);
        world.spawn(game, None);
        world
    }

    /// One that lacks even the game, for a save to fill.
    pub(crate) fn empty_server(code: Arc<GameCode>, [seed, private_seed]: [u64; 2]) -> Self {
        Self {
            is_server: true,
            seed,
            private_seed,
            ..Self::for_client(code)
        }
    }

    pub(crate) fn for_client(code: Arc<GameCode>) -> Self {
        Self {
            tables: code.vtables.iter().map(|it| it.new_table()).collect(),
            registry: code.registry.clone(),
            code,
            is_server: false,
            seed: 0,
            private_seed: 0,
            tick: Tick(0),
            has_ticked: false,
            server_position: 0.0,
            peers: BTreeMap::new(),
            local_peer: None,
            host: Host::Absent,
            former_peers: None,
            kicks: Vec::new(),
            rigs: Rigs::default(),
            local_ids: LocalIds::default(),
            has_offsets: false,
            spare_packers: Vec::new(),
            spare_slots: Vec::new(),
            handlers: Handlers::default(),
            panics: Panics::default(),
            outbox: Vec::new(),
            mailbox: Mailbox::default(),
            resources: TypeMap::default(),
            features: TypeMap::default(),
            observers: TypeMap::default(),
            tap: None,
        }
    }

    /// A client's world for its next connection, with this one's resources, clock and unread events.
    /// Each feature's `install` says what is left of its state.
    pub(crate) fn into_resumed(self) -> Self {
        Self {
            server_position: self.server_position,
            former_peers: self.former_peers,
            local_ids: self.local_ids.restarted(),
            panics: self.panics,
            mailbox: self.mailbox,
            resources: self.resources,
            features: self.features,
            tap: self.tap,
            ..Self::for_client(self.code)
        }
    }

    /// The entity or part, unless it is absent or one of that entity's handlers is running.
    pub fn get<T: Networked>(&self, id: Id<T>) -> Option<&T> {
        let (slot, kind) = (self.find_visible(id.entity)?, id.entity.kind);
        match T::TYPE_INFO.is_part {
            true => (self
                .code
                .vtable(kind)
                .value(self.table(kind), slot, id.part))?
            .downcast_ref(),
            false => self.table(kind).values().get(slot)?.as_ref(),
        }
    }

    /// Every entity of a type, except those whose handlers are running.
    pub fn iter<T: AnyEntity>(&self) -> impl Iterator<Item = (Id<T>, &T)> {
        let table = self.kind_of::<T>().map(|kind| self.table(kind)).into_iter();
        table.flat_map(|table| {
            let (values, visible) = (table.values(), table.live().filter(|it| it.1.is_visible()));
            visible.filter_map(|(index, slot)| Some((slot.id.cast(), values.get(index)?.as_ref()?)))
        })
    }

    /// The id of every entity or part of a type. It borrows nothing, so the loop may call `cx.with`.
    pub fn ids<T: Networked>(&self) -> Vec<Id<T>> {
        let mut ids = Vec::new();
        for site in self.registry.sites.of::<T>() {
            let visible = self.table(site.kind).live().filter(|it| it.1.is_visible());
            ids.extend(visible.map(|(_, slot)| slot.id.part(site.part)));
        }
        ids
    }

    /// The entities of a type that `peer` owns, or the parts of a type in any that it does.
    pub fn owned_by<T: Networked>(&self, peer: PeerId) -> impl Iterator<Item = Id<T>> {
        self.registry.sites.of::<T>().iter().flat_map(move |site| {
            let table = self.table(site.kind);
            let slots = table.owned_by(peer).map(|slot| &table.slots[slot]);
            slots
                .filter(|it| it.is_visible())
                .map(|it| it.id.part(site.part))
        })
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

    /// Ticks a second: the schema's, unless the server has [picked another rate](crate::Config::tick_rate).
    /// A client learns that before it runs any hook.
    pub fn tick_rate(&self) -> u32 {
        self.registry.timing.tick_rate
    }

    /// How many times a second the server sends state.
    pub fn send_rate(&self) -> u32 {
        self.registry.timing.send_rate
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
        let shift = self.registry.timing.shift as f64;
        self.registry.rate.time(self.server_position + shift)
    }

    /// This world's value of a type that is not networked, such as the level's geometry.
    pub fn resource<R: 'static>(&self) -> Option<&R> {
        self.resources.get()
    }

    /// Whether an entity with this `owner` is this world's own.
    pub(crate) fn is_owner(&self, owner: Option<PeerId>) -> bool {
        owner == self.local_peer && (self.is_server || owner.is_some())
    }

    /// Whether the entity is this world's own.
    pub(crate) fn owns(&self, id: AnyId) -> bool {
        self.is_owner(self.owner_of(id))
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
    pub(crate) fn find_visible(&self, id: AnyId) -> Option<SlotIndex> {
        self.find(id)
            .filter(|&slot| !self.table(id.kind).slots[slot].is_hidden)
    }

    #[inline]
    pub(crate) fn position_at(&self, kind: u16, slot: SlotIndex) -> Option<Vec3> {
        self.code.vtable(kind).position(self.table(kind), slot)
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

    fn slot(&self, id: AnyId) -> Option<&Slot> {
        self.find(id).map(|slot| &self.table(id.kind).slots[slot])
    }

    /// `None` if `T` is a type of another game.
    fn kind_of<T: AnyEntity>(&self) -> Option<u16> {
        self.registry.sites.of::<T>().first().map(|site| site.kind)
    }

    /// The slot of an entity that is what its id says. The id may be of another game.
    #[inline]
    fn find_typed<T: Networked>(&self, id: Id<T>) -> Option<SlotIndex> {
        let slot = self.find_visible(id.entity)?;
        let is_typed = match T::TYPE_INFO.is_part {
            true => self.registry.site_of(id).is_some(),
            false => !self.table(id.entity.kind).values::<T>().is_empty(),
        };
        is_typed.then_some(slot)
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
