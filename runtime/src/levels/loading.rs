//! A world's record of its layers and of the entities placed in them.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use glam::Vec3;
use rustc_hash::FxHashMap;

use super::{Layer, LayerEvent, LayerLoad, PlayerSlots, Reach};
use crate::{
    protocol::AnyId,
    world::{AnyEntity, Condition, Event, Hook, Host, Id, Outgoing, SlotIndex, World},
};

/// What a client must do to keep the server's layers.
#[derive(Clone, Debug)]
pub(crate) enum LayerChange {
    /// With the ids of the entities that its hook places, in order.
    Load(Layer, Vec<AnyId>),
    Unload(String),
    Switch(String, bool),
}

/// A layer that is loaded, and the entities placed in it.
#[derive(Debug)]
pub(crate) struct Loaded {
    pub(crate) number: u32,
    pub(crate) layer: Layer,
    /// In order, whether or not they have despawned since.
    pub(crate) placed: Vec<AnyId>,
    /// Where each was placed.
    pub(super) origins: Vec<Vec3>,
}

/// What is left of an authored entity that has despawned: all that the rules of interest ask about.
pub(crate) struct Tombstone {
    pub(crate) position: Option<Vec3>,
    pub(crate) condition: Option<Condition>,
}

/// A world's layers, and the entities placed in them.
#[derive(Default)]
pub(crate) struct Levels {
    pub(crate) loaded: Vec<Loaded>,
    count: u32,
    /// The number of each live authored entity's layer.
    pub(super) members: FxHashMap<AnyId, u32>,
    /// The entities of the layers that are switched off, and their children.
    pub(crate) off: Arc<BTreeSet<AnyId>>,
    /// The entities of server-only layers and the children of absent parents, until they have left
    /// their slots.
    pub(crate) secrets: BTreeSet<AnyId>,
    /// The kinds that a server-only layer has ever placed.
    secret_kinds: BTreeSet<u16>,
    /// On the server: the authored entities that have despawned. A client that did not see it
    /// happen is told when the entity, as it last was, would be relevant to it.
    pub(crate) tombstones: BTreeMap<AnyId, Tombstone>,
    pub(super) slots: PlayerSlots,
    pub(super) frozen: BTreeSet<AnyId>,
    /// On a client: the ids that the layer being loaded has yet to place, last first.
    unplaced: Vec<AnyId>,
    /// On a client: a layer in which it placed other entities than the server did.
    pub(crate) mismatch: Option<String>,
    /// Whether the world is being emptied. These are then about to be replaced.
    pub(super) is_emptying: bool,
    /// While a layer is loaded from a save.
    pub(super) expected: Option<super::saved::Expected>,
}

impl Levels {
    pub(super) fn of(&self, id: AnyId) -> Option<&Loaded> {
        let number = *self.members.get(&id)?;
        self.loaded.iter().find(|loaded| loaded.number == number)
    }

    /// A client's local layers have names of their own, apart from the server's.
    fn named(&self, name: &str, is_local: bool) -> Option<usize> {
        (self.loaded.iter()).position(|it| it.layer.name == name && it.layer.is_local() == is_local)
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
        let loaded = self.loaded.iter();
        let shared = loaded.filter(|it| !matches!(it.layer.reach, Reach::Server | Reach::Local));
        shared.map(|it| LayerChange::Load(it.layer.clone(), it.placed.clone()))
    }
}

impl World {
    #[inline]
    pub(crate) fn levels(&self) -> &Levels {
        self.state()
    }

    pub(crate) fn levels_mut(&mut self) -> &mut Levels {
        self.state_mut()
    }

    /// Follows the server.
    pub(crate) fn change_layers(&mut self, change: LayerChange) {
        self.show_tap(&change);
        // What its hooks ask for must wait until the whole change is made.
        self.run_deferred(|world| match change {
            LayerChange::Load(layer, ids) => world.load_layer(layer, ids),
            LayerChange::Unload(name) => world.unload_layer(&name, false),
            LayerChange::Switch(name, is_on) => world.switch_layer(&name, false, is_on),
        });
    }

    /// A client is given the `ids` that the server's hook placed.
    pub(super) fn load_layer(&mut self, layer: Layer, mut ids: Vec<AnyId>) {
        if self.handlers.is_ending {
            return;
        }
        self.unload_layer(&layer.name, layer.is_local());
        self.notify(LayerEvent::Changing);
        ids.reverse();
        self.has_offsets |= layer.offset != Vec3::ZERO && !layer.is_local();
        let levels = self.levels_mut();
        levels.unplaced = ids;
        levels.count += 1;
        let number = levels.count;
        levels.loaded.push(Loaded {
            number,
            layer: layer.clone(),
            placed: Vec::new(),
            origins: Vec::new(),
        });
        let load = LayerLoad { layer, number };
        let before_spawns = self.outbox.len();
        if self.builds(&load) {
            self.report(&load, Event::LayerLoaded);
            self.run_hooks_of_all(Hook::LayerLoaded, &load);
        }
        if let Some(expected) = self.levels_mut().expected.take() {
            (expected.swap_in)(self, expected);
        }
        if !self.levels().unplaced.is_empty() {
            self.levels_mut().mismatch = Some(load.name.clone());
        }
        if self.tells_clients(&load) {
            let placed = self.levels().loaded.last().map(|it| it.placed.clone());
            let change = LayerChange::Load(load.layer, placed.unwrap_or_default());
            self.outbox.insert(before_spawns, Outgoing::other(change));
            self.defer(World::hand_out_slots);
        }
    }

    /// An event has only a name, so a local layer and the server's of the same name count as one.
    fn report(&mut self, layer: &Layer, event: fn(String) -> Event) {
        let has_namesake = (self.levels().named(&layer.name, !layer.is_local())).is_some();
        if !has_namesake && (self.host == Host::Absent || layer.reach == Reach::Server) {
            self.mailbox.events.push(event(layer.name.clone()));
        }
    }

    pub(super) fn place<U: AnyEntity>(&mut self, load: &LayerLoad, entity: U) -> Id<U> {
        let (kind, origin) = (self.kind_to_spawn::<U>(), entity.position());
        let id = if self.is_server() {
            let id = self
                .claim_saved(kind, origin)
                .unwrap_or_else(|| self.spawn(entity, None).into());
            if load.reach == Reach::Server {
                self.keep_secret(id);
            }
            id
        } else {
            let id = self.id_to_place(load, kind);
            self.table_mut(kind).insert(entity, Some(id), None);
            self.defer(move |world| world.announce(id));
            id
        };
        self.levels_mut().members.insert(id, load.number);
        if let Some(loaded) = self.levels_mut().loaded.last_mut() {
            loaded.placed.push(id);
            loaded.origins.push(origin);
        }
        if !load.is_on {
            Arc::make_mut(&mut self.levels_mut().off).insert(id);
        }
        id.cast()
    }

    pub(super) fn keep_secret(&mut self, id: AnyId) {
        self.notify(LayerEvent::SecretPlaced);
        self.levels_mut().secrets.insert(id);
        self.levels_mut().secret_kinds.insert(id.kind);
    }

    fn id_to_place(&mut self, load: &LayerLoad, kind: u16) -> AnyId {
        if load.reach == Reach::Everywhere {
            let next = self.levels_mut().unplaced.pop();
            if let Some(id) = next.filter(|&id| id.kind == kind && self.find(id).is_none()) {
                self.levels_mut().frozen.insert(id);
                return id;
            }
            self.levels_mut().mismatch = Some(load.name.clone());
        }
        self.make_up_id(kind)
    }

    pub(super) fn unload_layers(&mut self) {
        while let Some(layer) = self.levels().loaded.last().map(|it| it.layer.clone()) {
            self.unload_layer(&layer.name, layer.is_local());
        }
    }

    pub(super) fn unload_layer(&mut self, name: &str, is_local: bool) {
        let Some(index) = self.levels().named(name, is_local) else {
            return;
        };
        self.notify(LayerEvent::Changing);
        let layer = self.levels().loaded[index].layer.clone();
        if self.builds(&layer) {
            self.run_hooks_of_all(Hook::LayerUnloaded, &layer);
            self.report(&layer, Event::LayerUnloaded);
        }
        let Loaded { number, placed, .. } = self.levels_mut().loaded.remove(index);
        for id in placed.into_iter().rev() {
            if self.is_server() || id.is_provisional() {
                self.despawn(id);
            } else if self.is_frozen(id) {
                self.despawn_unseen(id);
            }
            self.levels_mut().members.remove(&id);
            self.levels_mut().tombstones.remove(&id);
        }
        self.levels_mut().slots.remove_layer(number);
        self.notify(LayerEvent::Unloaded(number));
        if self.tells_clients(&layer) {
            let change = LayerChange::Unload(layer.name);
            self.outbox.push(Outgoing::other(change));
            self.defer(World::hand_out_slots);
        }
    }

    pub(super) fn switch_layer(&mut self, name: &str, is_local: bool, is_on: bool) {
        let index = self.levels().named(name, is_local);
        let Some(index) = index.filter(|&index| self.levels().loaded[index].layer.is_on != is_on)
        else {
            return;
        };
        self.notify(LayerEvent::Changing);
        let placed = self.levels().loaded[index].placed.iter();
        let mut members: Vec<_> = placed.flat_map(|&id| self.rigs.members(id)).collect();
        members.retain(|&id| is_on || self.find(id).is_some());
        let Levels { loaded, off, .. } = self.levels_mut();
        loaded[index].layer.is_on = is_on;
        let off = Arc::make_mut(off);
        for id in members {
            if is_on {
                off.remove(&id);
            } else {
                off.insert(id);
            }
        }
        self.notify(LayerEvent::Switched(index));
        if self.tells_clients(&self.levels().loaded[index].layer) {
            let change = LayerChange::Switch(name.to_owned(), is_on);
            self.outbox.push(Outgoing::other(change));
        }
    }

    /// Switches a new child off if its parent is.
    pub(super) fn follow_layer_of(&mut self, parent: AnyId, child: AnyId) {
        if self.levels().off.contains(&parent) {
            Arc::make_mut(&mut self.levels_mut().off).insert(child);
        }
    }

    /// Takes an entity that has despawned out of its layer.
    pub(super) fn leave_layer(&mut self, id: AnyId, slot: SlotIndex) {
        if self.layer_of(id).is_some_and(|it| self.tells_clients(it)) {
            let tombstone = Tombstone {
                position: self.position_at(id.kind, slot),
                condition: None,
            };
            self.levels_mut().tombstones.insert(id, tombstone);
        }
        if self.levels().off.contains(&id) {
            self.notify(LayerEvent::Changing);
            Arc::make_mut(&mut self.levels_mut().off).remove(&id);
        }
        self.levels_mut().frozen.remove(&id);
        self.levels_mut().members.remove(&id);
    }

    /// Moves an entity that is about to leave its slot into its tombstone, if it has one and a
    /// `visible_if` to be asked there.
    pub(crate) fn keep_condition_of(&mut self, id: AnyId) {
        if self.registry.kind(id.kind).is_conditional && self.levels().tombstones.contains_key(&id)
        {
            let (code, table, slot) = (
                self.code.clone(),
                self.table_mut(id.kind),
                id.index as usize,
            );
            let condition = code.vtable(id.kind).take_condition(table, slot);
            (self.levels_mut().tombstones.entry(id)).and_modify(|it| it.condition = condition);
        }
    }

    /// On a client: the server no longer tells of this entity.
    pub(crate) fn lose_sight_of(&mut self, id: AnyId) {
        if self.levels().members.contains_key(&id) {
            self.set_owner(id, None);
            self.levels_mut().frozen.insert(id);
            self.show_tap(&Event::Frozen(id));
            self.mailbox.events.push(Event::Frozen(id));
            self.settle();
        } else {
            self.despawn_unseen(id);
        }
    }

    pub(crate) fn thaw(&mut self, id: AnyId) {
        self.levels_mut().frozen.remove(&id);
        self.show_tap(&Outgoing::Spawned(id));
        self.mailbox.events.push(Event::Thawed(id));
    }

    /// Whether this world runs the game's hooks for a layer.
    fn builds(&self, layer: &Layer) -> bool {
        !self.is_server() || !matches!(layer.reach, Reach::Clients | Reach::Local)
    }

    fn tells_clients(&self, layer: &Layer) -> bool {
        self.is_server() && layer.reach != Reach::Server
    }
}
