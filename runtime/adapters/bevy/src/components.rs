//! What a mirrored entity has, and how to find one.

use std::{fmt, marker::PhantomData, ops::Deref};

use bevy_ecs::prelude::*;
use rustc_hash::FxHashMap;
use tickwire::{AnyId, Game, Id, PeerId};

/// A copy of an entity, or of its part of this type, as it should be drawn now. It counts as changed only when
/// one of its replicated fields has another value, and has defaults in its other fields.
///
/// It cannot be written. To act on the entity, pass its [`id`](Self::id) to the session:
///
/// ```compile_fail,E0594
/// # use {bevy::prelude::*, tickwire_bevy::prelude::*};
/// fn cheat(mut body: Single<&mut Net<NetTransform>>) {
///     body.position = NetVec3::ZERO;
/// }
/// ```
#[derive(Component)]
pub struct Net<T: Send + Sync + 'static> {
    pub(crate) id: Id<T>,
    pub(crate) value: T,
}

impl<T: Send + Sync + 'static> Net<T> {
    /// The id of the entity or part, for [`Session::with`](tickwire::Session::with).
    pub fn id(&self) -> Id<T> {
        self.id
    }
}

impl<T: Send + Sync + 'static> Deref for Net<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: fmt::Debug + Send + Sync + 'static> fmt::Debug for Net<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

/// The id of the entity that this one mirrors. It changes when a predicted spawn is confirmed.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[component(immutable)]
pub struct NetId(pub AnyId);

/// The peer that owns an entity. The server's own have none.
#[derive(Component, Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[component(immutable)]
pub struct NetOwner(pub PeerId);

/// Marks the entities that this machine's player owns.
#[derive(Component, Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mine;

/// The Bevy entity of each of a game's entities.
#[derive(Resource, Debug)]
pub struct NetEntities<G: Game> {
    entities: FxHashMap<AnyId, Entity>,
    /// The provisional id of each confirmed spawn, which still finds it.
    aliases: FxHashMap<AnyId, AnyId>,
    game: PhantomData<fn() -> G>,
}

impl<G: Game> Default for NetEntities<G> {
    fn default() -> Self {
        Self {
            entities: FxHashMap::default(),
            aliases: FxHashMap::default(),
            game: PhantomData,
        }
    }
}

impl<G: Game> NetEntities<G> {
    /// The one that mirrors an entity, while that is in the view.
    pub fn get(&self, id: impl Into<AnyId>) -> Option<Entity> {
        self.entities.get(&id.into()).copied()
    }

    pub(crate) fn insert(&mut self, id: AnyId, entity: Entity) {
        self.entities.insert(id, entity);
    }

    pub(crate) fn confirm(&mut self, provisional: AnyId, id: AnyId) {
        self.entities
            .extend(self.get(provisional).map(|entity| (id, entity)));
        self.aliases.insert(id, provisional);
    }

    pub(crate) fn remove(&mut self, id: AnyId) {
        for id in self.aliases.remove(&id).iter().chain([&id]) {
            self.entities.remove(id);
        }
    }
}
