//! How a character that has a mass and a rigid body push each other.

use glam::Vec3;
use rapier3d::{
    dynamics::RigidBody,
    math::Pose,
    parry::{bounding_volume::BoundingVolume, query},
};

use crate::{
    physics::{
        Character, Movement, Physics, character_move::SKIN, is_in_range, scene::Scene,
        simulation::Simulation,
    },
    protocol::AnyId,
    world::World,
};

/// A body that is faster, in units a second, may reach a character before that gives way.
const MAX_SHOVING_SPEED: f32 = 60.0;

/// An impulse for the end of the tick.
pub(super) struct Push {
    body: AnyId,
    impulse: Vec3,
    point: Vec3,
}

impl Push {
    pub(super) fn apply(self, world: &mut World) {
        if let Some(body) = Simulation::existing(world).and_then(|it| it.body_mut(self.body)) {
            body.apply_impulse_at_point(self.impulse, self.point, true);
        }
    }
}

fn body_of(world: &World, id: AnyId) -> Option<&RigidBody> {
    world.state::<Physics>().simulation.as_ref()?.body(id)
}

/// The impulses with which a character that tried to move by `translation` shares its speed.
pub(super) fn pushes(
    world: &World,
    character: &Character,
    movement: &Movement,
    translation: Vec3,
) -> Vec<Push> {
    let mut pushes: Vec<Push> = Vec::new();
    for hit in &movement.hits {
        if let Some((id, own)) = hit.any_entity().zip(character.mass)
            && let Some(body) = body_of(world, id)
            && movement.carrier != Some(id)
            && pushes.iter().all(|it| it.body != id)
        {
            let closing =
                (body.velocity_at_point(hit.point) - translation / world.dt()).dot(hit.normal);
            let impulse = -hit.normal * closing * own * body.mass() / (own + body.mass());
            if closing > 0.0 && is_in_range(impulse) {
                pushes.push(Push {
                    body: id,
                    impulse,
                    point: hit.point,
                });
            }
        }
    }
    pushes
}

/// How far the bodies that are about to hit a character move it in this tick. Those that are pressed
/// into it take from its own `translation`.
pub(super) fn shove(
    world: &World,
    character: &Character,
    (position, translation): (Vec3, &mut Vec3),
    carrier: Option<AnyId>,
) -> Vec3 {
    let shape = character.shape.solid(&Pose::from_translation(position));
    let Some((shape, own)) = shape.zip(character.mass).filter(|_| is_in_range(position)) else {
        return Vec3::ZERO;
    };
    let (reach, mut shove) = (MAX_SHOVING_SPEED * world.dt(), Vec3::ZERO);
    let region = shape.bounds().loosened(reach);
    let is_moving =
        |id| body_of(world, id).is_some_and(|it| !it.is_sleeping()) && Some(id) != carrier;
    let blocks = |id, it: &_| is_moving(id) && character.is_blocked_by(world, id, it);
    Scene::Present(world).each_of_entities(&|it| it.intersects(&region), blocks, |id, solid| {
        if let Ok(Some(contact)) =
            query::contact(&solid.pose, solid.shape, &shape.pose, shape.shape, reach)
            && let Some(body) = body_of(world, id)
        {
            let advance = body.velocity_at_point(contact.point1).dot(contact.normal1) * world.dt();
            let depth = advance - (contact.dist - SKIN).max(0.0) - shove.dot(contact.normal1);
            // It gives way along the ground, or it would count as jumping.
            let away = contact.normal1.reject_from_normalized(character.up);
            shove += away * depth.max(0.0) * body.mass() / (own + body.mass());
            // A body that is this far in is held there, however light, so the character may go no further.
            if contact.dist < -2.0 * SKIN {
                *translation -= away * translation.dot(away).min(0.0);
            }
        }
    });
    shove
}
