//! A world's record of its layers and of the entities placed in them.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    sync::Arc,
};

use glam::Vec3;

#[cfg(feature = "physics")]
use super::physics::LayerHistory;
use super::{Entity, Event, Hook, Id, Layer, LayerLoad, Outgoing, Reach, SlotIndex, World};
use crate::protocol::{AnyId, PeerId};

/// What a client must do to keep the server's layers.
#[derive(Clone, Debug)]
pub(crate) enum LayerChange {
    /// With the ids of the entities that its hook places, in order.
    Load(Layer, Vec<AnyId>),
    Unload(String),
    Switch(String, bool),
}

#[derive(Debug)]
pub(super) struct Loaded {
    pub(super) number: u32,
    pub(super) layer: Layer,
    /// In order, whether or not they have despawned since.
    pub(super) placed: Vec<AnyId>,
}

/// The `visible_if` of one entity's struct, with the entity.
pub(super) type Condition = Box<dyn Fn(&World, PeerId) -> bool + Send + Sync>;

/// What is left of an authored entity that has despawned: all that the rules of interest ask about.
pub(crate) struct Tombstone {
    pub(crate) position: Option<Vec3>,
    pub(super) condition: Option<Condition>,
}

impl fmt::Debug for Tombstone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Grave")
            .field("position", &self.position)
            .finish_non_exhaustive()
    }
}

#[derive(Debug, Default)]
pub(crate) struct Layers {
    pub(super) loaded: Vec<Loaded>,
    count: u32,
    /// The number of each live authored entity's layer.
    members: BTreeMap<AnyId, u32>,
    /// The entities of the layers that are switched off, and their children.
    pub(super) off: Arc<BTreeSet<AnyId>>,
    /// Whether positions may leave their codec's range.
    pub(crate) has_offsets: bool,
    /// The entities of server-only layers and the children of absent parents, until
    /// they have left their slots.
    pub(super) secrets: BTreeSet<AnyId>,
    /// The kinds that a server-only layer has ever placed.
    secret_kinds: BTreeSet<u16>,
    /// On the server: the authored entities that have despawned. A client that did not see it
    /// happen is told when the entity, as it last was, would be relevant to it.
    pub(crate) tombstones: BTreeMap<AnyId, Tombstone>,
    #[cfg(feature = "physics")]
    pub(super) history: LayerHistory,
    pub(super) frozen: BTreeSet<AnyId>,
    /// On a client: the ids that the layer being loaded has yet to place, last first.
    unplaced: Vec<AnyId>,
    /// On a client: a layer in which it placed other entities than the server did.
    pub(crate) mismatch: Option<String>,
}

impl Layers {
    pub(super) fn of(&self, id: AnyId) -> Option<&Loaded> {
        let number = *self.members.get(&id)?;
        self.loaded.iter().find(|loaded| loaded.number == number)
    }

    fn named(&self, name: &str) -> Option<usize> {
        self.loaded.iter().position(|it| it.layer.name == name)
    }

    /// Whether the entity is one that only the server may know of.
    pub(crate) fn is_secret(&self, id: AnyId) -> bool {
        self.secrets.contains(&id)
    }

    /// Whether an entity of this kind may be one of those.
    pub(crate) fn has_secrets_of(&self, kind: u16) -> bool {
        self.secret_kinds.contains(&kind)
    }

    /// What brings a new client's layers up to date.
    pub(crate) fn introduction(&self) -> impl Iterator<Item = LayerChange> {
        let shared = self
            .loaded
            .iter()
            .filter(|it| it.layer.reach != Reach::Server);
        shared.map(|it| LayerChange::Load(it.layer.clone(), it.placed.clone()))
    }
}

impl World {
    /// Follows the server.
    pub(crate) fn change_layers(&mut self, change: LayerChange) {
        match change {
            LayerChange::Load(layer, ids) => self.load_layer(layer, ids),
            LayerChange::Unload(name) => self.unload_layer(&name),
            LayerChange::Switch(name, is_on) => self.switch_layer(&name, is_on),
        }
    }

    /// A client is given the `ids` that the server's hook placed.
    pub(super) fn load_layer(&mut self, layer: Layer, mut ids: Vec<AnyId>) {
        if self.is_ending {
            return;
        }
        self.unload_layer(&layer.name);
        #[cfg(feature = "physics")]
        LayerHistory::remember(self);
        ids.reverse();
        self.layers.unplaced = ids;
        self.layers.has_offsets |= layer.offset != Vec3::ZERO;
        self.layers.count += 1;
        let load = LayerLoad {
            layer,
            number: self.layers.count,
        };
        self.layers.loaded.push(Loaded {
            number: load.number,
            layer: load.layer.clone(),
            placed: Vec::new(),
        });
        let before_spawns = self.outbox.len();
        if self.builds(&load) {
            self.report(&load, Event::LayerLoaded);
            self.run_hooks_of_all(Hook::LayerLoaded, &load);
        }
        if !self.layers.unplaced.is_empty() {
            self.layers.mismatch = Some(load.name.clone());
        }
        if self.tells_clients(&load) {
            let placed = self.layers.loaded.last().map(|it| it.placed.clone());
            let change = LayerChange::Load(load.layer, placed.unwrap_or_default());
            self.outbox.insert(before_spawns, Outgoing::Layer(change));
            self.defer(World::hand_out_slots);
        }
    }

    fn report(&mut self, layer: &Layer, event: fn(String) -> Event) {
        if !self.is_hosted || layer.reach == Reach::Server {
            self.mailbox.events.push(event(layer.name.clone()));
        }
    }

    pub(super) fn place<U: Entity>(&mut self, load: &LayerLoad, entity: U) -> Id<U> {
        let id = if self.is_server {
            let id = self.spawn(entity, None).into();
            if load.reach == Reach::Server {
                self.is_filtering = true;
                self.layers.secrets.insert(id);
                self.layers.secret_kinds.insert(U::KIND);
            }
            id
        } else {
            let id = self.id_to_place(load, U::KIND);
            self.table_mut(U::KIND).insert(entity, Some(id), None);
            self.defer(move |world| world.announce(id));
            id
        };
        self.layers.members.insert(id, load.number);
        if let Some(loaded) = self.layers.loaded.last_mut() {
            loaded.placed.push(id);
        }
        if !load.is_on {
            Arc::make_mut(&mut self.layers.off).insert(id);
        }
        id.cast()
    }

    fn id_to_place(&mut self, load: &LayerLoad, kind: u16) -> AnyId {
        if load.reach == Reach::Everywhere {
            let next = self.layers.unplaced.pop();
            if let Some(id) = next.filter(|&id| id.kind == kind && self.find(id).is_none()) {
                self.layers.frozen.insert(id);
                return id;
            }
            self.layers.mismatch = Some(load.name.clone());
        }
        self.make_up_id(kind)
    }

    pub(crate) fn unload_layers(&mut self) {
        while let Some(name) = self.layers.loaded.last().map(|it| it.layer.name.clone()) {
            self.unload_layer(&name);
        }
    }

    pub(super) fn unload_layer(&mut self, name: &str) {
        let Some(index) = self.layers.named(name) else {
            return;
        };
        #[cfg(feature = "physics")]
        LayerHistory::remember(self);
        let layer = self.layers.loaded[index].layer.clone();
        if self.builds(&layer) {
            self.run_hooks_of_all(Hook::LayerUnloaded, &layer);
            self.report(&layer, Event::LayerUnloaded);
        }
        let Loaded { number, placed, .. } = self.layers.loaded.remove(index);
        for id in placed.into_iter().rev() {
            if self.is_server || id.is_provisional() {
                self.despawn(id);
            } else if self.is_frozen(id) {
                self.despawn_unseen(id);
            }
            self.layers.members.remove(&id);
            self.layers.tombstones.remove(&id);
        }
        self.slots.remove_layer(number);
        #[cfg(feature = "physics")]
        super::physics::unload_layer(self, number);
        if self.tells_clients(&layer) {
            self.outbox
                .push(Outgoing::Layer(LayerChange::Unload(layer.name)));
            self.defer(World::hand_out_slots);
        }
    }

    pub(super) fn switch_layer(&mut self, name: &str, is_on: bool) {
        let index = self.layers.named(name);
        let Some(index) = index.filter(|&index| self.layers.loaded[index].layer.is_on != is_on)
        else {
            return;
        };
        #[cfg(feature = "physics")]
        LayerHistory::remember(self);
        let Layers { loaded, off, .. } = &mut self.layers;
        let (loaded, off) = (&mut loaded[index], Arc::make_mut(off));
        loaded.layer.is_on = is_on;
        for id in loaded.placed.iter().flat_map(|&id| self.rigs.members(id)) {
            if is_on {
                off.remove(&id);
            } else if self.tables[usize::from(id.kind)].find(id).is_some() {
                off.insert(id);
            }
        }
        #[cfg(feature = "physics")]
        super::physics::switch_layer(self, index);
        if self.tells_clients(&self.layers.loaded[index].layer) {
            let change = LayerChange::Switch(name.to_owned(), is_on);
            self.outbox.push(Outgoing::Layer(change));
        }
    }

    /// Switches a new child off if its parent is.
    pub(crate) fn follow_layer_of(&mut self, parent: AnyId, child: AnyId) {
        if self.layers.off.contains(&parent) {
            Arc::make_mut(&mut self.layers.off).insert(child);
        }
    }

    /// Takes an entity that has despawned out of its layer.
    pub(super) fn leave_layer(&mut self, id: AnyId, slot: SlotIndex) {
        if self
            .layers
            .of(id)
            .is_some_and(|it| self.tells_clients(&it.layer))
        {
            let tombstone = Tombstone {
                position: self.position_at(id.kind, slot),
                condition: None,
            };
            self.layers.tombstones.insert(id, tombstone);
        }
        if self.layers.off.contains(&id) {
            #[cfg(feature = "physics")]
            LayerHistory::remember(self);
            Arc::make_mut(&mut self.layers.off).remove(&id);
        }
        self.layers.frozen.remove(&id);
        self.layers.members.remove(&id);
    }

    /// Moves an entity that is about to leave its slot into its tombstone, if it has one and a
    /// `visible_if` to be asked there.
    pub(crate) fn keep_condition_of(&mut self, id: AnyId) {
        let kind = self.registry.kind(id.kind);
        if kind.is_conditional
            && let Some(tombstone) = self.layers.tombstones.get_mut(&id)
        {
            let table = &mut self.tables[usize::from(id.kind)];
            tombstone.condition = self
                .code
                .vtable(id.kind)
                .take_condition(table, id.index as usize);
        }
    }

    /// Clients have been sent every change of layers so far.
    #[cfg(feature = "physics")]
    pub(crate) fn handle_layers_sent(&mut self) {
        let limit = self.rewind_limit();
        self.layers.history.handle_send(self.tick, limit);
    }

    /// On a client: the server no longer tells of this entity.
    pub(crate) fn lose_sight_of(&mut self, id: AnyId) {
        if self.layers.members.contains_key(&id) {
            self.set_owner(id, None);
            self.layers.frozen.insert(id);
            self.mailbox.events.push(Event::Frozen(id));
            self.settle();
        } else {
            self.despawn_unseen(id);
        }
    }

    pub(crate) fn thaw(&mut self, id: AnyId) {
        self.layers.frozen.remove(&id);
        self.mailbox.events.push(Event::Thawed(id));
    }

    /// Whether this world runs the game's hooks for a layer.
    fn builds(&self, layer: &Layer) -> bool {
        !self.is_server || layer.reach != Reach::Clients
    }

    fn tells_clients(&self, layer: &Layer) -> bool {
        self.is_server && layer.reach != Reach::Server
    }
}
