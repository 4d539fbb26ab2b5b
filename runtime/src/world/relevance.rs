//! The game's rules for which client is told of which entity.

use std::{collections::BTreeMap, fmt, sync::Arc};

use glam::Vec3;
use rustc_hash::FxHashSet;

use super::{ClientCx, Disclosures, Entity, ServerCx, SlotIndex, World};
use crate::protocol::{AnyId, PeerId};

/// The hysteresis, as a share of the radius, unless the game sets one.
const DEFAULT_HYSTERESIS: f32 = 0.1;

/// What decides whether a peer can see an entity.
#[derive(Clone)]
pub(crate) enum Sight {
    #[cfg(feature = "physics")]
    Colliders(std::borrow::Cow<'static, str>),
    Test(Arc<SightTest>),
}

type SightTest = dyn Fn(&World, Sightline) -> bool + Send + Sync;

/// The rules that hide entities with a `position` from the peers that are not near them, or cannot
/// see them. [`ServerCx::set_interest`] applies them.
///
/// They never hide a peer's own entities, or those of an `always_relevant` type. A child is judged
/// as its root is. Under any of them, a peer that has never had a [`Viewpoint`] sees nothing else.
///
/// ```
/// # use tickwire::{Bare, prelude::*};
/// # let mut net = Session::offline(Bare, Config::default());
/// let same_floor = |_: &World, line: tickwire::Sightline| (line.from.y - line.to.y).abs() < 3.0;
/// let interest = Interest::new().radius(60.0).sight_test(same_floor);
/// net.with_server(|_, cx| cx.set_interest(interest));
/// ```
#[derive(Clone)]
#[must_use]
pub struct Interest {
    pub(crate) radius: Option<f32>,
    hysteresis: Option<f32>,
    pub(crate) sight: Option<Sight>,
    pub(crate) eye: Vec3,
    pub(crate) damping: u8,
}

impl Default for Interest {
    fn default() -> Self {
        Self {
            radius: None,
            hysteresis: None,
            sight: None,
            eye: Vec3::ZERO,
            damping: 3,
        }
    }
}

impl Interest {
    /// Rules that hide nothing.
    pub fn new() -> Self {
        Self::default()
    }

    /// Shows an entity only once it is this near a peer's viewpoint. It is hidden again beyond the
    /// [`hysteresis`](Self::hysteresis). NaN counts as zero.
    pub fn radius(self, radius: f32) -> Self {
        let radius = Some(radius.max(0.0));
        Self { radius, ..self }
    }

    /// How far beyond the radius an entity that came within it stays relevant, so that it does not
    /// flicker on the edge. The default is a tenth of the radius. NaN counts as zero.
    pub fn hysteresis(self, distance: f32) -> Self {
        let hysteresis = Some(distance.max(0.0));
        Self { hysteresis, ..self }
    }

    /// The distance beyond which nothing stays relevant.
    pub(crate) fn outer_radius(&self) -> Option<f32> {
        let radius = self.radius?;
        Some(radius + self.hysteresis.unwrap_or(radius * DEFAULT_HYSTERESIS))
    }

    /// Hides what is behind a collider on this collider layer, whether the level's or an entity's.
    /// It replaces [`sight_test`](Self::sight_test).
    #[cfg(feature = "physics")]
    pub fn line_of_sight(self, layer: impl Into<std::borrow::Cow<'static, str>>) -> Self {
        let sight = Some(Sight::Colliders(layer.into()));
        Self { sight, ..self }
    }

    /// Hides what `is_clear` says cannot be seen. It is asked on every send, for each peer, about
    /// each entity that the radius does not hide.
    pub fn sight_test(
        self,
        is_clear: impl Fn(&World, Sightline) -> bool + Send + Sync + 'static,
    ) -> Self {
        let sight = Some(Sight::Test(Arc::new(is_clear)));
        Self { sight, ..self }
    }

    /// Moves both ends of each line of sight, such as from the feet to the eyes.
    pub fn eye_offset(self, eye: Vec3) -> Self {
        Self { eye, ..self }
    }

    /// For how many more sends an entity stays relevant once sight of it is lost, so that it does
    /// not flicker behind a post. The default is 3. No other rule is delayed.
    pub fn sight_damping(self, sends: u8) -> Self {
        Self {
            damping: sends,
            ..self
        }
    }
}

impl fmt::Debug for Interest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Interest")
            .field("radius", &self.radius)
            .field("hysteresis", &self.hysteresis)
            .field("tests_sight", &self.sight.is_some())
            .field("eye_offset", &self.eye)
            .field("sight_damping", &self.damping)
            .finish()
    }
}

/// The question that an [`Interest::sight_test`] answers.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sightline {
    /// Who is looking.
    pub peer: PeerId,
    /// What they might see. It is absent if it has just despawned, or was authored and has since.
    pub entity: AnyId,
    /// The peer's viewpoint.
    pub from: Vec3,
    /// The entity's position.
    pub to: Vec3,
}

/// Where a peer looks from, for interest and for priority.
///
/// While it names no entity with a position, it stays where it last was.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Viewpoint {
    /// An entity with a position that the peer owns. Types count in the order that the peer first
    /// had one, so an avatar is preferred to the rockets that it fires.
    #[default]
    Own,
    /// Any entity, such as one that a spectator follows.
    Entity(AnyId),
    /// A fixed point.
    Point(Vec3),
}

/// An exception to the rules of interest, for one peer and one entity.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Relevance {
    /// No exception.
    #[default]
    ByRules,
    /// The peer is told of the entity, whatever the rules say.
    Pinned,
    /// The peer is not, unless it owns the entity or the type is `always_relevant`.
    Withheld,
}

/// What the server knows of one peer's interest.
#[derive(Debug, Default)]
pub(crate) struct PeerInterest {
    viewpoint: Viewpoint,
    /// The kinds that it has owned, in the order that it first did.
    owned_kinds: Vec<u16>,
    pub(crate) overrides: BTreeMap<AnyId, Relevance>,
    /// The roots that could be hidden from it and were not, as of the last send.
    pub(crate) sees: FxHashSet<AnyId>,
    /// What it has lately been told of, which replication lends to the world between sends.
    pub(crate) disclosures: Option<Arc<Disclosures>>,
}

/// Which of an entity's `visible_if` fields a peer may not see.
#[derive(Clone, Copy, Debug, Default)]
pub struct Concealment {
    /// A bit for each such field, in order.
    pub(crate) hidden: u64,
    count: u32,
}

impl Concealment {
    /// Takes the verdict on the next field.
    #[inline]
    pub fn field(&mut self, is_visible: bool) {
        self.hidden |= u64::from(!is_visible) << self.count;
        self.count += 1;
    }

    /// Hides those of the `total` fields that have no verdict.
    pub(super) fn hide_rest(&mut self, total: usize) {
        (self.count as usize..total).for_each(|_| self.field(false));
    }
}

impl<T: Entity> ServerCx<'_, T> {
    /// Sets the rules of interest, from the next send on. The game's spawn hook is the usual place.
    ///
    /// Once anything can be hidden, the server encodes state for each client apart, which takes it
    /// longer. Types that are `always_relevant` are still encoded once for all.
    pub fn set_interest(&mut self, interest: Interest) {
        let world = &mut *self.0.world;
        (world.interest, world.is_filtering) = (interest, true);
        world.rules_version += 1;
    }

    /// Says where a peer looks from.
    pub fn set_viewpoint(&mut self, peer: PeerId, viewpoint: Viewpoint) {
        if let Some(peer) = self.0.world.peers.get_mut(&peer) {
            peer.interest.viewpoint = viewpoint;
        }
    }

    /// Pins an entity for a peer, withholds it, or puts it back under the rules, from the next send
    /// on. For a child, it applies to its whole rig.
    pub fn set_relevance(&mut self, peer: PeerId, id: impl Into<AnyId>, relevance: Relevance) {
        let world = &mut *self.0.world;
        let root = world.rigs.root(id.into());
        let Some(PeerInterest { overrides, .. }) =
            world.peers.get_mut(&peer).map(|it| &mut it.interest)
        else {
            return;
        };
        let before = match relevance {
            Relevance::ByRules => overrides.remove(&root),
            _ => overrides.insert(root, relevance),
        };
        world.is_filtering |= relevance == Relevance::Withheld;
        world.rules_version += u64::from(before.unwrap_or_default() != relevance);
    }
}

impl<T> ClientCx<'_, T> {
    /// In a despawn hook: whether this client is only losing track of the entity, rather than
    /// seeing it despawn. Skip the explosion then.
    pub fn is_unseen(&self) -> bool {
        self.world.is_despawn_unseen
    }
}

impl World {
    /// On the server: whether a peer was being told of an entity, as of the last send.
    pub fn is_relevant_to(&self, id: impl Into<AnyId>, peer: PeerId) -> bool {
        let id = id.into();
        self.contains(id) && self.peers.contains_key(&peer) && self.sees(peer, id)
    }

    /// The same, for an entity that may have departed.
    pub(crate) fn sees(&self, peer: PeerId, id: AnyId) -> bool {
        if !self.is_filtering {
            return true;
        }
        let root = self.rigs.root(id);
        if self.registry.kind(root.kind).is_always_relevant && !self.layers.is_secret(root) {
            return true;
        }
        (self.peers.get(&peer)).is_some_and(|peer| peer.interest.sees.contains(&root))
    }

    /// A peer has become the owner of an entity of this kind.
    pub(super) fn note_gain(&mut self, owner: Option<PeerId>, kind: u16) {
        let interest = owner.and_then(|peer| Some(&mut self.peers.get_mut(&peer)?.interest));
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
        let interest = &self.peers.get(&peer)?.interest;
        match interest.viewpoint {
            Viewpoint::Point(point) => Some((point, None)),
            Viewpoint::Entity(id) => of(id.kind, self.find(id)?),
            Viewpoint::Own => interest.owned_kinds.iter().find_map(|&kind| {
                let table = self.table(kind);
                let is_root = |&slot: &SlotIndex| self.rigs.parent(table.slots[slot].id).is_none();
                let mut live = table
                    .owned_by(peer)
                    .filter(|&slot| table.slots[slot].is_visible());
                of(kind, live.find(is_root)?)
            }),
        }
    }

    #[inline]
    pub(crate) fn position_at(&self, kind: u16, slot: SlotIndex) -> Option<Vec3> {
        self.code.vtable(kind).position(self.table(kind), slot)
    }

    /// What the `visible_if` of a despawned authored entity's struct says of its last state.
    pub(crate) fn tombstone_passes_condition(&self, id: AnyId, peer: PeerId) -> bool {
        let tombstone = self.layers.tombstones.get(&id);
        let condition = tombstone.and_then(|tombstone| tombstone.condition.as_ref());
        condition.is_none_or(|is_visible| is_visible(self, peer))
    }

    /// What the `visible_if` of an entity's struct says.
    pub(crate) fn passes_condition(&self, kind: u16, slot: SlotIndex, peer: PeerId) -> bool {
        self.code.vtable(kind).is_visible_to(self, slot, peer)
    }

    /// The `visible_if` fields of an entity that a peer may not see, a bit each. An owner sees all.
    pub(crate) fn hidden_fields(&self, kind: u16, slot: SlotIndex, peer: PeerId) -> u64 {
        if self.table(kind).slots[slot].owner == Some(peer) {
            return 0;
        }
        self.code.vtable(kind).conceal(self, slot, peer).hidden
    }

    /// Despawns an entity that this client has lost track of.
    pub(crate) fn despawn_unseen(&mut self, id: AnyId) {
        self.is_despawn_unseen = true;
        self.despawn(id);
        self.is_despawn_unseen = false;
    }
}
