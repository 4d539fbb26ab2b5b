//! Lines of sight, for the rules of interest.

use std::borrow::Cow;

use super::{
    Physics,
    cast::Sweep,
    level::Source,
    scene::{Placed, Scene},
};
use crate::{
    interest::{Interest, Sight, Sightline},
    protocol::AnyId,
    world::World,
};

/// The entities' colliders that block sight, gathered once for all the lines of a send.
pub(super) type Occluders = Vec<Placed>;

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
        let (from, to, ends) = (line.from, line.to, [eyes, Some(line.entity)]);
        let Some(ray) = Sweep::ray(from, to - from, from.distance(to)) else {
            return from == to;
        };
        let physics: &Physics = world.state();
        let blocks = |(root, origin, collider): &Placed| {
            let met = || collider.solid(origin).and_then(|solid| ray.meet(&solid));
            !ends.contains(&Some(*root)) && met().is_some()
        };
        let wall = (physics.level).cast(Source::ALL, &ray, |it| it.layer == self.0);
        wall.is_none() && !physics.occluders.iter().any(blocks)
    }
}
