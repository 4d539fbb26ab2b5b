//! Named parts of a level, which the server loads and unloads and its clients follow.

use std::ops::Deref;

use glam::Vec3;

use crate::{
    protocol::AnyId,
    world::{Cx, EntityOf, Id, Networked, ServerCx, World, not_the_game},
};

/// The worlds that load a layer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, crate::Wire)]
pub(crate) enum Reach {
    Everywhere,
    Server,
    Clients,
    /// One client, which has loaded it for itself.
    Local,
}

/// A named part of a level, such as a map, a building's inside or a chunk of terrain.
///
/// Tickwire sends only the name and the offset. Each world builds the contents itself, in the
/// game's `#[on(layer_loaded)]` hook.
///
/// ```
/// # use tickwire::{Bare, prelude::*};
/// # let mut net = Session::offline(Bare, Config::default());
/// net.with_server(|_, cx| cx.load_layer(Layer::new("mine").at(Vec3::X * 2500.0)));
/// while net.world().layers().all(|layer| layer.name() != "mine") {
///     net.update();
/// }
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Layer {
    pub(crate) name: String,
    pub(crate) offset: Vec3,
    pub(crate) reach: Reach,
    pub(crate) is_on: bool,
}

impl Layer {
    /// The most bytes in a name.
    pub const MAX_NAME_BYTES: usize = 1024;

    /// A layer that every world loads, at the origin.
    ///
    /// # Panics
    ///
    /// If the name is longer than [`MAX_NAME_BYTES`](Self::MAX_NAME_BYTES).
    #[track_caller]
    pub fn new(name: impl Into<String>) -> Self {
        let name = name.into();
        assert!(
            name.len() <= Self::MAX_NAME_BYTES,
            "a layer's name takes at most {} bytes",
            Self::MAX_NAME_BYTES
        );
        Self {
            name,
            offset: Vec3::ZERO,
            reach: Reach::Everywhere,
            is_on: true,
        }
    }

    /// Moves all that is placed in it by `offset`.
    ///
    /// From the first such layer on, a field marked `position` keeps its codec's step but is not
    /// held to its range. So it is as precise there as at the origin, as far as an `f32` allows.
    pub fn at(self, offset: Vec3) -> Self {
        Self { offset, ..self }
    }

    /// Only the server loads it. Clients are told nothing of it, or of the entities placed in it.
    pub fn server_only(self) -> Self {
        Self {
            reach: Reach::Server,
            ..self
        }
    }

    /// Only clients load it. The entities placed in it are local to each.
    pub fn client_only(self) -> Self {
        Self {
            reach: Reach::Clients,
            ..self
        }
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Where its origin is in the world.
    pub fn offset(&self) -> Vec3 {
        self.offset
    }

    /// Whether this client has [loaded it for itself](crate::ClientCx::load_local_layer).
    pub fn is_local(&self) -> bool {
        self.reach == Reach::Local
    }

    /// Whether it is [switched on](ServerCx::switch_layer).
    pub fn is_on(&self) -> bool {
        self.is_on
    }
}

impl From<&str> for Layer {
    #[track_caller]
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl From<String> for Layer {
    #[track_caller]
    fn from(name: String) -> Self {
        Self::new(name)
    }
}

/// A [`Layer`] that is being loaded. Only a `layer_loaded` hook has one, so only it can
/// [`place`](Cx::place) things.
#[derive(Debug)]
pub struct LayerLoad {
    pub(super) layer: Layer,
    pub(crate) number: u32,
}

impl Deref for LayerLoad {
    type Target = Layer;

    fn deref(&self) -> &Layer {
        &self.layer
    }
}

impl<T: Networked> ServerCx<'_, T> {
    /// Loads a layer when the outermost handler returns, in place of any of the same name.
    ///
    /// Clients follow, and one that joins later loads the layers in the same order.
    pub fn load_layer(&mut self, layer: impl Into<Layer>) {
        let layer = layer.into();
        let layer = if layer.is_local() {
            layer.client_only()
        } else {
            layer
        };
        self.world
            .defer_in_place(|world| world.load_layer(layer, vec![]));
    }

    /// Unloads a layer when the outermost handler returns, and despawns what was placed in it.
    pub fn unload_layer(&mut self, name: &str) {
        let name = name.to_owned();
        self.0
            .world
            .defer_in_place(move |world| world.unload_layer(&name, false));
    }

    /// Unloads every layer and loads these, when the outermost handler returns. Connections stay,
    /// and so do the entities that were spawned rather than placed.
    pub fn load_scene(&mut self, layers: impl IntoIterator<Item = impl Into<Layer>>) {
        self.0.world.defer_in_place(World::unload_layers);
        layers.into_iter().for_each(|layer| self.load_layer(layer));
    }

    /// Switches a layer on or off everywhere, when the outermost handler returns.
    ///
    /// While it is off, queries, characters and rigid bodies pass through its colliders and those
    /// of its entities. The entities stay, and their hooks run.
    pub fn switch_layer(&mut self, name: &str, is_on: bool) {
        let name = name.to_owned();
        let switch = move |world: &mut World| world.switch_layer(&name, false, is_on);
        self.0.world.defer_in_place(switch);
    }
}

impl<T: Networked> Cx<'_, T> {
    /// Places an *authored* entity in the layer that is being loaded, moved by its offset.
    ///
    /// Every world must place the same types in the same order, and each entity then has the same
    /// id in all of them. A client that differs ends with [`Reason::LevelMismatch`](crate::Reason).
    /// While such an entity is not relevant to a client, it is [frozen](World::is_frozen) there.
    pub fn place<U: EntityOf<T::Scope>>(&mut self, layer: &LayerLoad, mut entity: U) -> Id<U> {
        const { not_the_game::<U>() };
        if U::HAS_POSITION {
            entity.set_position(entity.position() + layer.offset);
        }
        self.world.place(layer, entity)
    }

    /// [Places](Self::place) an entity that the server gives to a player.
    ///
    /// Slots go out in the order that they were placed, one to each peer: the first to a host's
    /// own player, and the others in order of joining. A slot is free again when its peer leaves.
    /// One whose owner the game has changed is never handed out again.
    pub fn place_slot<U: EntityOf<T::Scope>>(&mut self, layer: &LayerLoad, entity: U) -> Id<U> {
        let id = self.place(layer, entity);
        if self.is_server() && layer.reach == Reach::Everywhere {
            self.world.levels_mut().slots.add(id.into(), layer.number);
        }
        id
    }
}

impl World {
    /// The layers that are loaded, oldest first. The server lists the client-only ones too, and a client its local ones.
    pub fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.levels().loaded.iter().map(|loaded| &loaded.layer)
    }

    /// The layer that an entity was [placed](Cx::place) in.
    pub fn layer_of(&self, id: impl Into<AnyId>) -> Option<&Layer> {
        Some(&self.levels().of(id.into())?.layer)
    }

    /// Whether this client has an authored entity that the server is not telling it about. It
    /// holds the values that it was placed with or last had, and is brought up to date, change
    /// hooks and all, when it is relevant again.
    pub fn is_frozen(&self, id: impl Into<AnyId>) -> bool {
        self.levels().frozen.contains(&id.into())
    }
}
