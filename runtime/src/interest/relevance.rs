//! What the server is asked about, and told of, each peer's interest.

use std::collections::BTreeMap;

use glam::Vec3;
use rustc_hash::FxHashSet;

use super::{Interest, InterestState, Relevance, Viewpoint};
use crate::{
    protocol::{AnyId, PeerId},
    world::{ClientCx, Networked, ServerCx, SlotIndex, World},
};

/// What the server knows of one peer's interest.
#[derive(Debug, Default)]
pub(super) struct PeerInterest {
    pub(super) viewpoint: Viewpoint,
    /// The kinds that it has owned, in the order that it first did.
    pub(super) owned_kinds: Vec<u16>,
    pub(crate) overrides: BTreeMap<AnyId, Relevance>,
    /// The roots that could be hidden from it and were not, as of the last send.
    pub(crate) sees: FxHashSet<AnyId>,
}

impl<T: Networked> ServerCx<'_, T> {
    /// Sets the rules of interest, from the next send on. The game's spawn hook is the usual place.
    ///
    /// Once anything can be hidden, the server encodes state for each client apart, which takes it
    /// longer. Types that are `always_relevant` are still encoded once for all.
    pub fn set_interest(&mut self, interest: Interest) {
        let has_ticked = self.0.world.has_ticked;
        let state = self.0.world.state_mut::<InterestState>();
        state.is_set_in_play |= has_ticked;
        (state.rules, state.is_filtering) = (interest, true);
        state.version += 1;
    }

    /// Says where a peer looks from.
    pub fn set_viewpoint(&mut self, peer: PeerId, viewpoint: Viewpoint) {
        if let Some(interest) = self.0.world.peer_state_mut::<PeerInterest>(peer) {
            interest.viewpoint = viewpoint;
        }
    }

    /// Pins an entity for a peer, withholds it, or puts it back under the rules, from the next send
    /// on. For a child, it applies to its whole rig.
    pub fn set_relevance(&mut self, peer: PeerId, id: impl Into<AnyId>, relevance: Relevance) {
        let world = &mut *self.0.world;
        let root = world.rigs.root(id.into());
        let Some(PeerInterest { overrides, .. }) = world.peer_state_mut(peer) else {
            return;
        };
        let before = match relevance {
            Relevance::ByRules => overrides.remove(&root),
            _ => overrides.insert(root, relevance),
        };
        let state = world.state_mut::<InterestState>();
        state.is_filtering |= relevance == Relevance::Withheld;
        state.version += u64::from(before.unwrap_or_default() != relevance);
    }
}

impl<T> ClientCx<'_, T> {
    /// In a despawn hook: whether this client is only losing track of the entity, rather than
    /// seeing it despawn. Skip the explosion then.
    pub fn is_unseen(&self) -> bool {
        self.world.handlers.is_unseen
    }
}

impl World {
    #[inline]
    pub(crate) fn interest(&self) -> &InterestState {
        self.state()
    }

    /// On the server: whether a peer was being told of an entity, as of the last send.
    pub fn is_relevant_to(&self, id: impl Into<AnyId>, peer: PeerId) -> bool {
        let id = id.into();
        self.contains(id) && self.peers.contains_key(&peer) && self.sees(peer, id)
    }

    /// The same, for an entity that may have departed.
    pub(crate) fn sees(&self, peer: PeerId, id: AnyId) -> bool {
        if !self.interest().is_filtering {
            return true;
        }
        let root = self.rigs.root(id);
        if self.registry.kind(root.kind).is_always_relevant && !self.levels().is_secret(root) {
            return true;
        }
        self.peer_state(peer)
            .is_some_and(|it: &PeerInterest| it.sees.contains(&root))
    }

    /// A peer has become the owner of an entity of this kind.
    pub(super) fn note_gain(&mut self, owner: PeerId, kind: u16) {
        let interest = self.peer_state_mut::<PeerInterest>(owner);
        if let Some(interest) = interest.filter(|it| !it.owned_kinds.contains(&kind)) {
            interest.owned_kinds.push(kind);
        }
    }

    /// Where a peer looks from now, and the entity that is there.
    pub(crate) fn viewpoint(&self, peer: PeerId) -> Option<(Vec3, Option<AnyId>)> {
        let of = |kind: u16, slot: SlotIndex| {
            let position = self.position_at(kind, slot)?;
            Some((position, Some(self.table(kind).slots[slot].id)))
        };
        let interest = self.peer_state::<PeerInterest>(peer)?;
        match interest.viewpoint {
            Viewpoint::Point(point) => Some((point, None)),
            Viewpoint::Entity(id) => of(id.kind, self.find(id)?),
            Viewpoint::Own => interest.owned_kinds.iter().find_map(|&kind| {
                let table = self.table(kind);
                let is_root = |id| self.rigs.parent(id).is_none();
                let is_fit = |&slot: &SlotIndex| {
                    table.slots[slot].is_visible() && is_root(table.slots[slot].id)
                };
                of(kind, table.owned_by(peer).find(is_fit)?)
            }),
        }
    }

    /// What the `visible_if` of a despawned authored entity's struct says of its last state.
    pub(super) fn tombstone_passes_condition(&self, id: AnyId, peer: PeerId) -> bool {
        let tombstone = self.levels().tombstones.get(&id);
        let condition = tombstone.and_then(|tombstone| tombstone.condition.as_ref());
        condition.is_none_or(|is_visible| is_visible(self, peer))
    }

    /// What the `visible_if` of an entity's struct says.
    pub(super) fn passes_condition(&self, kind: u16, slot: SlotIndex, peer: PeerId) -> bool {
        self.code.vtable(kind).is_visible_to(self, slot, peer)
    }

    /// The `visible_if` fields of an entity that a peer may not see, a bit each. An owner sees all.
    pub(crate) fn hidden_fields(&self, kind: u16, slot: SlotIndex, peer: PeerId) -> u64 {
        if self.table(kind).slots[slot].owner == Some(peer) {
            return 0;
        }
        self.code.vtable(kind).conceal(self, slot, peer).hidden
    }
}
