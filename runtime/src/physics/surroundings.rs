//! The few colliders that can block one move of a character, in the form that rapier queries.

use glam::Vec3;
use rapier3d::{
    dynamics::RigidBodySet,
    geometry::{Aabb, ColliderHandle, ColliderSet, Ray},
    math::Pose,
    parry::{
        bounding_volume::BoundingVolume,
        partitioning::{Bvh, BvhBuildStrategy},
        query::QueryDispatcher,
        shape::Shape,
    },
    pipeline::{QueryFilter, QueryPipeline},
};

use super::{
    Character, Collider, Hit,
    approach::Approach,
    collider::Solid,
    hit::{Holder, Touch},
    scene::Scene,
};
use crate::world::World;

/// Less is a rounding error.
const MIN_OVERLAP: f32 = 1.0e-5;

/// Rapier breaks ties by the layout of its tree. This one is built for each move, from colliders in
/// the order of their bounds, so neither the rest of the world nor the order in which the level
/// was built can change the outcome.
pub(super) struct Surroundings {
    /// In the order of their handles.
    sources: Vec<(Holder, Collider)>,
    colliders: ColliderSet,
    tree: Bvh,
    no_bodies: RigidBodySet,
}

impl Surroundings {
    pub(super) fn gather(world: &World, character: &Character, region: &Aabb) -> Self {
        let scene = Scene::Present(world);
        let mut found = Vec::new();
        let mut add = |holder, solid: Solid<'_>| {
            let source = (holder, solid.collider.clone());
            found.push((solid.bounds(), source, solid.to_rapier()));
        };
        (scene.levels())
            .flat_map(|(level, sources)| level.near(sources, region))
            .filter(|(_, it)| {
                !it.collider.is_sensor && !character.passes_through.contains(&it.collider.layer)
            })
            .for_each(|(id, solid)| add(Holder::Static(id), solid));
        if character.meets_entities() {
            let blocks = |id, it: &Collider| character.is_blocked_by(world, id, it);
            scene.each_of_entities(&|it| it.intersects(region), blocks, |id, solid| {
                if solid.bounds().intersects(region) {
                    add(Holder::Entity(id), solid);
                }
            });
        }
        found.sort_by_key(|(bounds, (holder, _), _)| {
            let bits = |corner: Vec3| corner.to_array().map(f32::to_bits);
            (bits(bounds.mins), bits(bounds.maxs), *holder)
        });

        let leaves = found.iter().map(|(bounds, ..)| *bounds).enumerate();
        let mut surroundings = Self {
            sources: Vec::with_capacity(found.len()),
            colliders: ColliderSet::with_capacity(found.len()),
            tree: Bvh::from_iter(BvhBuildStrategy::Binned, leaves),
            no_bodies: RigidBodySet::new(),
        };
        for (_, source, collider) in found {
            surroundings.sources.push(source);
            surroundings.colliders.insert(collider);
        }
        surroundings
    }

    pub(super) fn pipeline(&self) -> QueryPipeline<'_> {
        QueryPipeline {
            dispatcher: &Approach,
            bvh: &self.tree,
            bodies: &self.no_bodies,
            colliders: &self.colliders,
            filter: QueryFilter::default(),
        }
    }

    /// For each collider that a shape is in, the shortest move out of it.
    pub(super) fn overlaps(&self, pose: &Pose, shape: &dyn Shape) -> Vec<Vec3> {
        let bounds = shape.compute_aabb(pose);
        let near = (self.colliders.iter()).filter(|it| it.1.compute_aabb().intersects(&bounds));
        let contacts = near.filter_map(|(_, it)| {
            let between = pose.inv_mul(it.position());
            Approach.contact(&between, shape, it.shape(), 0.0).ok()?
        });
        (contacts.filter(|it| it.dist < -MIN_OVERLAP))
            .map(|it| pose.rotation * it.normal1 * it.dist)
            .collect()
    }

    pub(super) fn holder(&self, handle: ColliderHandle) -> Holder {
        self.sources[handle.into_raw_parts().0 as usize].0
    }

    pub(super) fn hit(&self, handle: ColliderHandle, touch: Touch) -> Hit {
        let (holder, collider) = &self.sources[handle.into_raw_parts().0 as usize];
        Hit::new(*holder, collider, touch)
    }

    /// The normal of the first surface along a ray, unless the ray starts inside something.
    pub(super) fn normal_along(&self, origin: Vec3, direction: Vec3, reach: f32) -> Option<Vec3> {
        let ray = Ray::new(origin, direction);
        let (_, hit) = self.pipeline().cast_ray_and_get_normal(&ray, reach, true)?;
        (hit.time_of_impact > 0.0).then_some(hit.normal)
    }
}
