//! Rapier's world, with the level in it and the rules of which layers collide.

use std::collections::{BTreeMap, BTreeSet};

use glam::Vec3;
use rapier3d::{
    dynamics::RigidBodyHandle,
    geometry::{ColliderBuilder, ColliderHandle, SolverFlags},
    pipeline::{ActiveHooks, PairFilterContext, PhysicsHooks, PhysicsWorld, QueryFilter},
};

use super::{
    StaticId,
    collider::{Name, Solid},
};

#[derive(Default)]
pub(super) struct Dynamics {
    pub(super) rapier: PhysicsWorld,
    statics: BTreeMap<StaticId, ColliderHandle>,
    layers: Layers,
}

impl Dynamics {
    pub(super) fn step(&mut self, dt: f32) {
        self.rapier.integration_parameters.dt = dt;
        self.rapier.step_with_events(&self.layers, &());
    }

    pub(super) fn add_static(&mut self, id: StaticId, solid: Solid<'_>) {
        self.wake_around(solid);
        let collider = self.collider(solid);
        let handle = self.rapier.insert_collider(collider, None);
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

    /// Rapier's form of a collider, on its layer.
    pub(super) fn collider(&mut self, solid: Solid<'_>) -> ColliderBuilder {
        let layer = self.layers.number(&solid.collider.layer);
        (solid.to_rapier().user_data(layer)).active_hooks(self.layers.hooks(layer))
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
        let has_changed = if collide {
            self.layers.apart.remove(&pair)
        } else {
            self.layers.apart.insert(pair)
        };
        if !has_changed {
            return;
        }
        for (_, collider) in self.rapier.all_colliders_mut() {
            collider.set_active_hooks(self.layers.hooks(collider.user_data));
        }
        self.rapier.wake_up_all(true);
    }
}

/// A layer as a collider's user data holds it.
type LayerNumber = u128;

/// A collision matrix: which pairs of layers stop each other.
#[derive(Default)]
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
            ActiveHooks::FILTER_CONTACT_PAIRS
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
}

fn ordered(a: LayerNumber, b: LayerNumber) -> (LayerNumber, LayerNumber) {
    (a.min(b), a.max(b))
}
