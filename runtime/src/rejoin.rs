//! Keeps what a player had while they are gone from a world that is saved, and gives it back when they return.
//!
//! A player is known by a verified id, or by being the host. They return under their old peer id, so a field that
//! names them still does.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    Wire,
    auth::Identity,
    protocol::{AnyId, PeerId},
    world::{Host, Lifecycle, Networked, Presence, ServerCx, World},
};

/// The players who can return. Only a persistent world has any.
#[derive(Clone, Default, Wire)]
pub(crate) struct Players {
    verified: BTreeMap<String, PeerId>,
    /// The last host's own player.
    host: Option<PeerId>,
    /// The entities that were spawned for each who is gone, parents first.
    pub(crate) parked: BTreeMap<PeerId, Vec<Parked>>,
    /// Those that returned to the server when a player left, and that the game has not handed over since.
    claims: BTreeMap<AnyId, PeerId>,
}

#[derive(Clone, Copy, Wire)]
pub(crate) struct Parked {
    pub(crate) id: AnyId,
    pub(crate) parent: Option<AnyId>,
}

/// Kept for a peer on the roster.
#[derive(Default)]
struct Returner {
    has_returned: bool,
}

/// The peer ids in [`Players`].
#[derive(Default)]
struct Known(BTreeSet<PeerId>);

/// Has a server's world keep its players' entities from now on.
pub(crate) fn install(world: &mut World, players: Players) {
    world.features.insert(Known(players.peers().collect()));
    world.features.insert(players);
    world.observe(|world, event| match event {
        Lifecycle::PeerJoining(peer) => welcome(world, peer),
        Lifecycle::PeerLeaving(peer) if !world.is_ending() => put_away(world, peer),
        Lifecycle::Assigned(id, _) | Lifecycle::Despawned(id, _) => {
            _ = world.state_mut::<Players>().claims.remove(&id)
        }
        _ => {}
    });
}

impl Players {
    /// Those of a world that does not keep its players, as if it had from their joining on.
    pub(crate) fn on_roster(world: &World) -> Self {
        let mut players = Self::default();
        world
            .peers
            .keys()
            .for_each(|&peer| _ = players.add(world, peer));
        players
    }

    pub(crate) fn without_host(self) -> Self {
        Self { host: None, ..self }
    }

    /// Returns whether the peer is one that can return.
    fn add(&mut self, world: &World, peer: PeerId) -> bool {
        let id = world
            .identity(peer)
            .filter(|it| it.is_verified())
            .and_then(Identity::id);
        let is_host = world.host == Host::Joined(peer);
        self.verified.extend(id.map(|id| (id.to_owned(), peer)));
        // One who is known by an id does not take the place of a host who has none.
        if is_host && (id.is_none() || self.host.is_none()) {
            self.host = Some(peer);
        }
        is_host || id.is_some()
    }

    /// Forgets the entities that a loaded world lacks, because their types are no longer saved.
    pub(crate) fn retain(&mut self, world: &World, is_on_roster: impl Fn(PeerId) -> bool) {
        self.parked.retain(|&peer, _| !is_on_roster(peer));
        let mut seen = rustc_hash::FxHashSet::default();
        self.parked.values_mut().for_each(|all| {
            all.retain(|it| it.id != AnyId::GAME && world.contains(it.id) && seen.insert(it.id))
        });
        self.claims
            .retain(|&id, _| id != AnyId::GAME && world.contains(id));
    }

    pub(crate) fn peers(&self) -> impl Iterator<Item = PeerId> {
        self.verified
            .values()
            .chain(&self.host)
            .chain(self.parked.keys())
            .copied()
    }
}

fn welcome(world: &mut World, peer: PeerId) {
    if !world.with_state(|players: &mut Players, world| players.add(world, peer)) {
        return;
    }
    let has_returned = !world.state_mut::<Known>().0.insert(peer);
    world
        .peer_state_mut::<Returner>(peer)
        .into_iter()
        .for_each(|it| it.has_returned = has_returned);
    let players = world.state_mut::<Players>();
    let parked = players.parked.remove(&peer).unwrap_or_default();
    let claimed = Vec::from_iter(
        players
            .claims
            .extract_if(.., |_, it| *it == peer)
            .map(|it| it.0),
    );
    parked
        .iter()
        .for_each(|it| world.unpark(it.id, peer, it.parent));
    for &id in &claimed {
        world.set_owner_of_rig(id, Some(peer));
    }
    world.reserve_slots_of(peer, false);
    let spawned = claimed
        .into_iter()
        .filter(|&id| world.layer_of(id).is_none());
    let spawned = spawned.flat_map(|id| world.rigs.members(id));
    world.handlers.returned = parked.iter().map(|it| it.id).chain(spawned).collect();
}

fn put_away(world: &mut World, peer: PeerId) {
    if !world.state::<Known>().0.contains(&peer) {
        return;
    }
    let roots = world
        .all_owned_by(peer)
        .filter(|&id| world.contains(id) && world.parent_of(id).is_none());
    let is_avatar =
        |id: &AnyId| world.table(id.kind).slots[id.index as usize].avatar_of == Some(peer);
    let (avatars, others): (Vec<_>, Vec<_>) = roots.partition(is_avatar);
    let parked = park(world, avatars);
    world.reserve_slots_of(peer, true);
    let players = world.state_mut::<Players>();
    players
        .claims
        .extend(others.into_iter().map(|id| (id, peer)));
    players.parked.entry(peer).or_default().extend(parked);
}

/// Puts a loaded world's absent players' entities away again, as its hooks have left them.
pub(crate) fn park_loaded(world: &mut World) {
    let mut parked = std::mem::take(&mut world.state_mut::<Players>().parked);
    for all in parked.values_mut() {
        let roots = all
            .iter()
            .map(|it| it.id)
            .filter(|&id| world.contains(id) && world.rigs.parent(id).is_none());
        *all = park(world, roots.collect());
    }
    world.state_mut::<Players>().parked = parked;
}

fn park(world: &mut World, roots: Vec<AnyId>) -> Vec<Parked> {
    let members = roots
        .into_iter()
        .flat_map(|id| world.rigs.members(id))
        .filter(|&id| world.contains(id));
    let parked = Vec::from_iter(members.map(|id| Parked {
        id,
        parent: world.rigs.parent(id),
    }));
    parked.iter().rev().for_each(|it| world.park(it.id));
    parked
}

/// The peer id that a player had before, if they are known. A host `is_local`.
pub(crate) fn recognise(world: &World, identity: &Identity, is_local: bool) -> Option<PeerId> {
    let players = world.features.get::<Players>()?;
    let verified = identity
        .id()
        .filter(|_| identity.is_verified())
        .and_then(|id| players.verified.get(id));
    // A host who is verified as somebody else is not the last one.
    let may_be_host = |host: &PeerId| {
        is_local && !(identity.is_verified() && players.verified.values().any(|it| it == host))
    };
    verified.copied().or(players.host.filter(may_be_host))
}

/// Whether clients have been told that a player's entities are gone, so that those can come back.
pub(crate) fn is_put_away(world: &World, peer: PeerId) -> bool {
    let mut parked = world
        .state::<Players>()
        .parked
        .get(&peer)
        .into_iter()
        .flatten();
    parked
        .all(|it| world.table(it.id.kind).slots[it.id.index as usize].presence == Presence::Vacant)
}

impl World {
    /// Whether a peer has been in this [saved world](mod@crate::save) before, and has got back what it had. Only the server knows.
    pub fn is_returning(&self, peer: PeerId) -> bool {
        self.peer_state::<Returner>(peer)
            .is_some_and(|it| it.has_returned)
    }
}

impl<T: Networked> ServerCx<'_, T> {
    /// Drops what a [saved world](mod@crate::save) keeps for the player with this verified id: their entities, with no despawn
    /// hook, and their player slot. They are new if they come again.
    ///
    /// Returns `false`, and changes nothing, if they are unknown or on the roster.
    pub fn forget_player(&mut self, id: &str) -> bool {
        let world = &mut *self.0.world;
        let known = world
            .features
            .get::<Players>()
            .and_then(|it| it.verified.get(id));
        let Some(&peer) = known.filter(|it| !world.peers.contains_key(it) && !world.is_loading())
        else {
            return false;
        };
        world.state_mut::<Known>().0.remove(&peer);
        let players = world.state_mut::<Players>();
        players.verified.remove(id);
        players.host.take_if(|it| *it == peer);
        players.claims.retain(|_, it| *it != peer);
        for Parked { id, .. } in players.parked.remove(&peer).unwrap_or_default() {
            let slot = &mut world.table_mut(id.kind).slots[id.index as usize];
            slot.is_parked = false;
            if slot.presence == Presence::Vacant {
                world.vacate(id.kind, id.index as usize);
            }
        }
        world.reserve_slots_of(peer, false);
        world.free_slots_of(peer);
        true
    }
}
