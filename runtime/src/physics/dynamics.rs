//! Rapier's world, with the level in it and the rules of which layers collide.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use glam::Vec3;
use rapier3d::{
    dynamics::RigidBodyHandle,
    geometry::{ActiveCollisionTypes, ColliderBuilder, ColliderHandle, SolverFlags},
    pipeline::{
        ActiveEvents, ActiveHooks, PairFilterContext, PhysicsHooks, PhysicsWorld, QueryFilter,
    },
};

use super::{
    StaticId,
    collider::{Name, Solid},
    contact::{Change, Collisions, Touching},
    hit::Holder,
};
use crate::{protocol::AnyId, rollback::Rollback};

/// A contact within 45 degrees of straight down holds a body up.
const RESTING_COSINE: f32 = 0.7;

#[derive(Default)]
pub(super) struct Dynamics {
    pub(super) rapier: PhysicsWorld,
    pub(super) statics: BTreeMap<StaticId, ColliderHandle>,
    /// Colliders that only keep a low index for a piece of the level.
    placeholders: Vec<ColliderHandle>,
    /// By the index of its handle, whose each collider is.
    holders: Vec<Option<Holder>>,
    layers: Layers,
    /// By rider.
    carriers: BTreeMap<AnyId, Vec<AnyId>>,
    hooks: ActiveHooks,
    touching: Touching,
    /// By kind: whether its contacts are wanted.
    pub(super) reporting: Arc<[bool]>,
}

impl Clone for Dynamics {
    fn clone(&self) -> Self {
        Self {
            rapier: self.rapier.snapshot(),
            statics: self.statics.clone(),
            placeholders: self.placeholders.clone(),
            holders: self.holders.clone(),
            layers: self.layers.clone(),
            carriers: self.carriers.clone(),
            hooks: self.hooks,
            touching: self.touching.clone(),
            reporting: self.reporting.clone(),
        }
    }
}

impl Dynamics {
    /// Returns the contacts that have begun or ended.
    pub(super) fn step(&mut self, dt: f32) -> Vec<Change> {
        let events = Collisions::default();
        self.rapier.integration_parameters.dt = dt;
        let filter = Filter {
            layers: &self.layers,
            carriers: &self.carriers,
            holders: &self.holders,
        };
        self.rapier.step_with_events(&filter, &events);
        let holder = |it: ColliderHandle| {
            self.rapier
                .colliders
                .get(it)
                .and(self.holders[it.into_raw_parts().0 as usize])
        };
        self.touching.follow(&self.rapier, events, holder)
    }

    /// The contacts that have begun and not ended.
    pub(super) fn touching(&self) -> impl Iterator<Item = Change> {
        self.touching.all(&self.rapier)
    }

    /// Rapier rounds a contact by which of its colliders has the lower index. On a server that is the
    /// level's, so a client, which adds pieces as it comes near them, keeps some indices free.
    pub(super) fn keep_static_index(&mut self) {
        let placeholder = ColliderBuilder::ball(1.0).enabled(false);
        self.placeholders
            .push(self.rapier.insert_collider(placeholder, None));
    }

    pub(super) fn add_static(&mut self, id: StaticId, solid: Solid<'_>) {
        if let Some(placeholder) = self.placeholders.pop() {
            self.rapier.remove_collider(placeholder);
        }
        let handle = self.insert(Holder::Static(id), solid, |it| it, None);
        self.statics.insert(id, handle);
    }

    pub(super) fn remove_static(&mut self, id: StaticId) {
        if let Some(handle) = self.statics.remove(&id) {
            self.rapier.remove_collider(handle);
        }
    }

    /// Wakes the bodies that a collider is about to appear in, which rapier would let sleep on.
    pub(super) fn wake_around(&mut self, solid: Solid<'_>) {
        let bounds = solid.bounds();
        let near = (self.rapier).intersect_aabb_conservative(bounds, QueryFilter::only_dynamic());
        let bodies: Vec<_> = near.filter_map(|(_, collider)| collider.parent()).collect();
        for body in bodies {
            self.rapier.wake_up(body, true);
        }
    }

    /// Adds a collider on its layer, once it has been `adjusted`.
    pub(super) fn insert(
        &mut self,
        holder: Holder,
        solid: Solid<'_>,
        adjusted: impl FnOnce(ColliderBuilder) -> ColliderBuilder,
        body: Option<RigidBodyHandle>,
    ) -> ColliderHandle {
        let layer = self.layers.number(&solid.collider.layer);
        let mut collider = (solid.to_rapier().user_data(layer)).active_hooks(self.hooks);
        if holder
            .entity()
            .is_some_and(|it: AnyId| self.reporting[usize::from(it.kind)])
        {
            collider = (collider.active_events(ActiveEvents::COLLISION_EVENTS))
                .active_collision_types(ActiveCollisionTypes::all());
        }
        let handle = self.rapier.insert_collider(adjusted(collider), body);
        let index = handle.into_raw_parts().0 as usize;
        self.holders.resize(self.holders.len().max(index + 1), None);
        self.holders[index] = Some(holder);
        handle
    }

    /// Whose the colliders are that a body is touching, and whether it rests on each.
    pub(super) fn touched_by(&self, body: RigidBodyHandle) -> impl Iterator<Item = (Holder, bool)> {
        let down = self.rapier.gravity.normalize_or_zero();
        let colliders = self.rapier.bodies[body].colliders().iter();
        let pairs =
            colliders.flat_map(|&own| self.rapier.contact_pairs_with(own).map(move |it| (own, it)));
        pairs
            .filter(|it| it.1.has_any_active_contact())
            .filter_map(move |(own, pair)| {
                let (other, sign) = if pair.collider1 == own {
                    (pair.collider2, 1.0)
                } else {
                    (pair.collider1, -1.0)
                };
                let rests = pair
                    .find_deepest_contact()
                    .is_some_and(|it| it.0.data.normal.dot(down) * sign > RESTING_COSINE);
                Some((self.holders[other.into_raw_parts().0 as usize]?, rests))
            })
    }

    /// Says which bodies an entity passes through, since it rides them.
    pub(super) fn set_carriers(&mut self, rider: AnyId, carriers: Vec<AnyId>) {
        if carriers.is_empty() {
            self.carriers.remove(&rider);
        } else {
            self.carriers.insert(rider, carriers);
            self.start_filtering();
        }
    }

    /// Only a world with a rule pays for the filter.
    fn start_filtering(&mut self) {
        if self.hooks.is_empty() {
            self.hooks = ActiveHooks::FILTER_CONTACT_PAIRS | ActiveHooks::FILTER_INTERSECTION_PAIR;
            for (_, collider) in self.rapier.all_colliders_mut() {
                collider.set_active_hooks(self.hooks);
            }
        }
    }

    pub(super) fn named_rules(&self) -> Rules {
        let name = |number| {
            self.layers
                .numbers
                .iter()
                .find(|it| *it.1 == number)
                .map(|it| it.0.to_string())
        };
        let apart = self
            .layers
            .apart
            .iter()
            .filter_map(|&(a, b)| name(a).zip(name(b)));
        Rules {
            gravity: self.rapier.gravity,
            apart: apart.collect(),
        }
    }

    /// Those rules as a client is sent them.
    pub(super) fn rules(&self) -> Vec<u8> {
        let Rules { gravity, apart } = self.named_rules();
        bitcode::serialize(&(gravity.to_array(), apart)).unwrap_or_default()
    }

    pub(super) fn set_rules(&mut self, rules: &[u8]) {
        if let Ok((gravity, apart)) = bitcode::deserialize::<([f32; 3], _)>(rules) {
            self.follow_rules(Rules {
                gravity: gravity.into(),
                apart,
            });
        }
    }

    pub(super) fn follow_rules(&mut self, Rules { gravity, apart }: Rules) {
        if super::is_in_range(gravity) {
            self.set_gravity(gravity);
        }
        let apart = apart
            .into_iter()
            .map(|(a, b)| ordered(self.layers.number(&a.into()), self.layers.number(&b.into())));
        let apart = apart.collect();
        self.set_apart(apart);
    }

    pub(super) fn remove_colliders(&mut self, body: RigidBodyHandle) {
        for collider in self.rapier.bodies[body].colliders().to_vec() {
            self.rapier.remove_collider(collider);
        }
    }

    pub(super) fn set_gravity(&mut self, gravity: Vec3) {
        if std::mem::replace(&mut self.rapier.gravity, gravity) != gravity {
            self.rapier.wake_up_all(true);
        }
    }

    pub(super) fn set_layers_collide(&mut self, a: &Name, b: &Name, collide: bool) {
        let pair = ordered(self.layers.number(a), self.layers.number(b));
        let mut apart = self.layers.apart.clone();
        match collide {
            true => apart.remove(&pair),
            false => apart.insert(pair),
        };
        self.set_apart(apart);
    }

    fn set_apart(&mut self, apart: BTreeSet<(LayerNumber, LayerNumber)>) {
        if apart == self.layers.apart {
            return;
        }
        self.layers.apart = apart;
        self.start_filtering();
        self.rapier.wake_up_all(true);
    }
}

/// The gravity, and the pairs of layers that pass through each other.
#[derive(crate::Wire)]
pub(super) struct Rules {
    gravity: Vec3,
    apart: Vec<(String, String)>,
}

/// A layer as a collider's user data holds it.
type LayerNumber = u128;

/// A collision matrix: which pairs of layers stop each other.
#[derive(Clone, Default)]
struct Layers {
    numbers: BTreeMap<Name, LayerNumber>,
    /// The pairs that pass through each other, the lower number first.
    apart: BTreeSet<(LayerNumber, LayerNumber)>,
}

impl Layers {
    fn number(&mut self, name: &Name) -> LayerNumber {
        let next = self.numbers.len() as LayerNumber;
        *self.numbers.entry(name.clone()).or_insert(next)
    }
}

/// Says which colliders pass through each other.
struct Filter<'a> {
    layers: &'a Layers,
    carriers: &'a BTreeMap<AnyId, Vec<AnyId>>,
    holders: &'a [Option<Holder>],
}

impl PhysicsHooks for Filter<'_> {
    fn filter_contact_pair(&self, pair: &PairFilterContext<'_>) -> Option<SolverFlags> {
        let [a, b] = [pair.collider1, pair.collider2]
            .map(|it| self.holders[it.into_raw_parts().0 as usize]?.entity());
        let rides = |rider, carrier| {
            self.carriers
                .get(&rider)
                .is_some_and(|it| it.contains(&carrier))
        };
        let is_carried = a.zip(b).is_some_and(|(a, b)| rides(a, b) || rides(b, a));
        (self.filter_intersection_pair(pair) && !is_carried).then(SolverFlags::default)
    }

    fn filter_intersection_pair(&self, pair: &PairFilterContext<'_>) -> bool {
        let layer = |handle: ColliderHandle| pair.colliders[handle].user_data;
        !(self.layers.apart).contains(&ordered(layer(pair.collider1), layer(pair.collider2)))
    }
}

fn ordered(a: LayerNumber, b: LayerNumber) -> (LayerNumber, LayerNumber) {
    (a.min(b), a.max(b))
}
