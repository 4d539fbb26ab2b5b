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

#[derive(Default)]
pub(super) struct Dynamics {
    pub(super) rapier: PhysicsWorld,
    pub(super) statics: BTreeMap<StaticId, ColliderHandle>,
    /// Colliders that only keep a low index for a piece of the level.
    placeholders: Vec<ColliderHandle>,
    /// By the index of its handle, whose each collider is.
    holders: Vec<Option<Holder>>,
    layers: Layers,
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
        self.rapier.step_with_events(&self.layers, &events);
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
        let mut collider =
            (solid.to_rapier().user_data(layer)).active_hooks(self.layers.hooks(layer));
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

    /// Whose the colliders are that a body is touching.
    pub(super) fn touched_by(&self, body: RigidBodyHandle) -> impl Iterator<Item = Holder> {
        let pairs = self.rapier.bodies[body]
            .colliders()
            .iter()
            .flat_map(|&it| self.rapier.contact_pairs_with(it));
        let colliders = pairs
            .filter(|it| it.has_any_active_contact())
            .flat_map(|it| [it.collider1, it.collider2]);
        colliders.filter_map(|it| self.holders[it.into_raw_parts().0 as usize])
    }

    /// The gravity, and the pairs of layers that pass through each other.
    pub(super) fn rules(&self) -> Vec<u8> {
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
        bitcode::serialize(&(self.rapier.gravity.to_array(), Vec::from_iter(apart)))
            .unwrap_or_default()
    }

    pub(super) fn set_rules(&mut self, rules: &[u8]) {
        let Ok((gravity, apart)) = bitcode::deserialize::<([f32; 3], Vec<(String, String)>)>(rules)
        else {
            return;
        };
        if super::is_in_range(gravity.into()) {
            self.set_gravity(gravity.into());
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
        for (_, collider) in self.rapier.all_colliders_mut() {
            collider.set_active_hooks(self.layers.hooks(collider.user_data));
        }
        self.rapier.wake_up_all(true);
    }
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

    /// Only a layer with a rule pays for the filter.
    fn hooks(&self, layer: LayerNumber) -> ActiveHooks {
        if self.apart.iter().any(|&(a, b)| a == layer || b == layer) {
            ActiveHooks::FILTER_CONTACT_PAIRS | ActiveHooks::FILTER_INTERSECTION_PAIR
        } else {
            ActiveHooks::empty()
        }
    }
}

impl PhysicsHooks for Layers {
    fn filter_contact_pair(&self, pair: &PairFilterContext<'_>) -> Option<SolverFlags> {
        let layer = |handle: ColliderHandle| pair.colliders[handle].user_data;
        let layers = ordered(layer(pair.collider1), layer(pair.collider2));
        (!self.apart.contains(&layers)).then(SolverFlags::default)
    }

    fn filter_intersection_pair(&self, pair: &PairFilterContext<'_>) -> bool {
        self.filter_contact_pair(pair).is_some()
    }
}

fn ordered(a: LayerNumber, b: LayerNumber) -> (LayerNumber, LayerNumber) {
    (a.min(b), a.max(b))
}
