//! What only the server may do: spawn, despawn, hand over, kick and keep a secret.

use super::{EntityOf, Id, Lifecycle, Networked, Scoped, ServerCx, SpawnError};
use crate::protocol::{AnyId, PeerId, Reason};

impl<T: Networked> ServerCx<'_, T> {
    /// Spawns an entity that the server owns.
    ///
    /// It exists at once. Its spawn hook runs when the outermost handler returns, and clients
    /// receive it as it is when state is next sent.
    pub fn spawn<U: EntityOf<T::Scope>>(&mut self, entity: U) -> Id<U> {
        const { not_the_game::<U>() };
        self.0.world.spawn(entity, None)
    }

    /// Spawns an entity that `peer` owns. It despawns when that peer leaves, unless it has changed
    /// hands by then or is [marked to stay](Self::mark_to_stay). If the peer has already left, it
    /// despawns as soon as this handler returns.
    ///
    /// In the `peer_joined` hook of a player who [is returning](crate::World::is_returning), it gives the entity of that type
    /// which they had before, if there is one, and drops `entity`.
    pub fn spawn_for<U: EntityOf<T::Scope>>(&mut self, peer: PeerId, entity: U) -> Id<U> {
        const { not_the_game::<U>() };
        let owner = Some(peer).filter(|peer| self.0.world.peers.contains_key(peer));
        if let Some(id) = self.0.world.take_returned(Some(peer), None) {
            return id;
        }
        let id = self.0.world.spawn(entity, owner);
        if owner.is_none() {
            self.despawn(id);
        }
        id
    }

    /// Has an entity from [`spawn_for`](Self::spawn_for) return to the server when its peer leaves,
    /// rather than despawn.
    pub fn mark_to_stay(&mut self, id: impl Into<AnyId>) {
        let (id, world) = (id.into(), &mut *self.0.world);
        if let Some(slot) = world.find(id).filter(|_| !world.is_left_to_save(id)) {
            world.table_mut(id.kind).slots[slot].avatar_of = None;
        }
    }

    /// Spawns the default value of the entity type whose struct is called `name`.
    ///
    /// # Errors
    ///
    /// If the schema lists no such type, or it does not implement `Default`.
    pub fn spawn_named(&mut self, name: &str) -> Result<AnyId, SpawnError> {
        self.spawn_default(name, None)
    }

    /// [Spawns by name](Self::spawn_named) an entity that `peer` owns, as [`spawn_for`](Self::spawn_for) does.
    ///
    /// # Errors
    ///
    /// If the schema lists no such type, or it does not implement `Default`.
    pub fn spawn_named_for(&mut self, peer: PeerId, name: &str) -> Result<AnyId, SpawnError> {
        let owner = Some(peer).filter(|peer| self.0.world.peers.contains_key(peer));
        let id = self.spawn_default(name, owner)?;
        if owner.is_none() {
            self.despawn(id);
        }
        Ok(id)
    }

    fn spawn_default(&mut self, name: &str, owner: Option<PeerId>) -> Result<AnyId, SpawnError> {
        let code = self.0.world.code.clone();
        let (kind, (_, vtable)) = (0..)
            .zip(code.registry.kinds.iter().zip(&code.vtables))
            .skip(1)
            .find(|(_, (info, _))| info.name == name)
            .ok_or_else(|| SpawnError::UnknownName(name.to_owned()))?;
        let returned = owner.and_then(|_| self.0.world.take_returned_of(kind, owner, None));
        let id = returned.or_else(|| vtable.spawn_default(self.0.world, owner));
        id.ok_or_else(|| SpawnError::NoDefault(name.to_owned()))
    }

    /// Despawns an entity and its children when the outermost handler returns. It may be this one.
    /// Nothing happens if it is absent by then, or is the game.
    pub fn despawn(&mut self, id: impl Into<AnyId>) {
        let id = id.into();
        if id != AnyId::GAME {
            self.0.world.defer_in_place(move |world| world.despawn(id));
        }
    }

    /// Despawns every entity of a type.
    pub fn despawn_all<U: EntityOf<T::Scope>>(&mut self) {
        const { not_the_game::<U>() };
        for id in self.ids::<U>() {
            self.despawn(id);
        }
    }

    /// Despawns every entity but the game.
    pub fn despawn_everything(&mut self) {
        for id in self.0.world.all_ids() {
            self.despawn(id);
        }
    }

    /// Makes `peer` the owner of the entity and its children. They return to the server when that
    /// peer leaves.
    ///
    /// Returns `false`, and changes nothing, if the entity is absent, a child or the game, or the
    /// peer is not on the roster.
    pub fn give_ownership(&mut self, id: impl Into<AnyId>, peer: PeerId) -> bool {
        self.0.world.peers.contains_key(&peer) && self.assign(id.into(), Some(peer))
    }

    /// Makes the server the owner of the entity and its children. A child keeps its parent's owner.
    pub fn take_ownership(&mut self, id: impl Into<AnyId>) {
        self.assign(id.into(), None);
    }

    fn assign(&mut self, id: AnyId, owner: Option<PeerId>) -> bool {
        let world = &mut *self.0.world;
        let can = id != AnyId::GAME && world.contains(id) && world.parent_of(id).is_none();
        if can && !world.is_left_to_save(id) {
            world.set_owner_of_rig(id, owner);
            world.notify(Lifecycle::Assigned(id, owner));
        }
        can
    }

    /// Disconnects a peer, after it has been sent the reliable calls made so far. It is told
    /// [`Reason::Kicked`](crate::Reason::Kicked) with `reason`, and nothing more that it sends is run.
    pub fn kick(&mut self, peer: PeerId, reason: impl Into<String>) {
        self.0.world.kick(peer, Reason::Kicked(reason.into()));
    }

    /// A random number that no client is ever sent, and that [`seed`](crate::World::seed) tells
    /// nothing of. Seed loot, deals and whatever else players must not foresee with it.
    pub fn private_seed(&self) -> u64 {
        self.0.world.private_seed
    }
}

pub(crate) const fn not_the_game<U: Scoped>() {
    assert!(
        !matches!(U::KIND, Some(0)),
        "a session has one game, for as long as it lasts"
    );
}
