//! Lines of sight, for the rules of interest.

use std::borrow::Cow;

use rapier3d::math::Pose;

use super::{Collider, Physics, cast::Sweep, level::Source, scene::Scene};
use crate::{
    interest::{Interest, Sight, Sightline},
    protocol::AnyId,
    world::World,
};

/// The entities' colliders that block sight, gathered once for all the lines of a send.
pub(super) type Occluders = Vec<(AnyId, Pose, Collider)>;

impl Interest {
    /// Hides what is behind a collider on this collider layer, whether the level's or an entity's.
    /// It replaces [`sight_test`](Self::sight_test).
    pub fn line_of_sight(self, layer: impl Into<Cow<'static, str>>) -> Self {
        self.with_sight(LineOfSight(layer.into()))
    }
}

/// Casts rays against the colliders of this layer.
struct LineOfSight(Cow<'static, str>);

impl Sight for LineOfSight {
    fn prepare(&self, world: &mut World) {
        let mut occluders = std::mem::take(&mut world.state_mut::<Physics>().occluders);
        occluders.clear();
        Scene::each_in_world(world, &mut |id, origin, collider| {
            if collider.layer == self.0 {
                occluders.push((world.rigs.root(id), *origin, collider));
            }
        });
        world.state_mut::<Physics>().occluders = occluders;
    }

    /// The rigs at the two ends are not in the way.
    fn is_clear(&self, world: &World, line: Sightline, eyes: Option<AnyId>) -> bool {
        let Sightline {
            from, to, entity, ..
        } = line;
        let Some(ray) = Sweep::ray(from, to - from, from.distance(to)) else {
            return from == to;
        };
        let Physics {
            level, occluders, ..
        } = world.state();
        level
            .cast(Source::ALL, &ray, |it| it.layer == self.0)
            .is_none()
            && !occluders.iter().any(|(root, origin, collider)| {
                let is_met = || collider.solid(origin).and_then(|solid| ray.meet(&solid));
                ![eyes, Some(entity)].contains(&Some(*root)) && is_met().is_some()
            })
    }
}
