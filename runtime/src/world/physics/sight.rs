//! Lines of sight, for the rules of interest.

use glam::Vec3;
use rapier3d::math::Pose;

use super::{
    Collider,
    cast::Sweep,
    level::{Level, Source},
    scene::Scene,
};
use crate::{protocol::AnyId, world::World};

/// The colliders of one layer. Those of entities are gathered once, for all the lines of a send.
#[derive(Default)]
pub(crate) struct Occluders {
    layer: String,
    of_entities: Vec<(AnyId, Pose, Collider)>,
}

impl Occluders {
    pub(crate) fn gather(&mut self, world: &World, layer: &str) {
        layer.clone_into(&mut self.layer);
        self.of_entities.clear();
        Scene::each_in_world(world, &mut |id, origin, collider| {
            if collider.layer == layer {
                self.of_entities
                    .push((world.rigs.root(id), *origin, collider));
            }
        });
    }

    /// Whether nothing lies between two points, but for the rigs of those at the `ends`.
    pub(crate) fn is_clear(
        &self,
        world: &World,
        from: Vec3,
        to: Vec3,
        ends: [Option<AnyId>; 2],
    ) -> bool {
        let Some(ray) = Sweep::ray(from, to - from, from.distance(to)) else {
            return from == to;
        };
        let level = Level::of(world);
        let by_level =
            level.and_then(|level| level.cast(Source::ALL, &ray, |it| it.layer == self.layer));
        by_level.is_none()
            && !self.of_entities.iter().any(|(root, origin, collider)| {
                let is_met = || collider.solid(origin).and_then(|solid| ray.meet(&solid));
                !ends.contains(&Some(*root)) && is_met().is_some()
            })
    }
}
