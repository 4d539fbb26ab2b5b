//! Hit shapes, a static level, rigid bodies and a character controller, on rapier3d.
//!
//! | To | Use |
//! |---|---|
//! | give an entity a shape | a `#[collider]` method that returns a [`Collider`] |
//! | build the level | [`Cx::add_static`](crate::Cx::add_static) |
//! | cast rays and shapes | [`World::raycast`](crate::World::raycast), [`Past::raycast`](crate::Past::raycast), [`Query`] |
//! | have the server simulate an entity | a `#[rigid_body]` method that returns a [`RigidBody`] |
//! | walk in a predicted step | [`World::move_character`](crate::World::move_character), [`Character`] |
//!
//! The defaults suit metres, kilograms and seconds, with Y up.

mod approach;
mod body;
mod cast;
mod ccd;
mod character;
mod character_move;
mod collider;
mod control;
mod declare;
mod dynamics;
mod hit;
mod layer_history;
mod level;
mod proxy;
mod query;
mod scene;
mod sight;
mod simulation;
mod surroundings;

use std::{collections::BTreeMap, sync::Arc};

use glam::{Quat, Vec3};
use rapier3d::math::Pose;

pub use self::{
    body::RigidBody,
    character::{Character, Movement},
    collider::Collider,
    declare::{__add_collider, __add_rigid_body, Colliders},
    hit::Hit,
    level::StaticId,
    query::Query,
};
use self::{
    layer_history::LayerHistory, level::Level, scene::PastScene, sight::Occluders,
    simulation::Simulation,
};
pub(crate) use self::{layer_history::handle_send, simulation::step};
use crate::{levels::LayerEvent, prediction::Prediction, world::World};

/// The largest magnitude of a coordinate, size, mass, velocity or impulse.
///
/// A size or a mass beyond it counts as this much. Any other such argument, or NaN, hits nothing
/// and moves nothing. So a number that a client sent can be passed on unchecked. The direction and
/// the distance of a cast have no limit.
pub const MAX_MAGNITUDE: f32 = 1.0e6;

/// What a world keeps of physics.
#[derive(Default)]
struct Physics {
    level: Arc<Level>,
    /// The pieces of the level that were placed in each layer, by its number.
    pieces: BTreeMap<u32, Vec<StaticId>>,
    history: LayerHistory,
    occluders: Occluders,
    /// The first rigid body or setting creates it.
    simulation: Option<Box<Simulation>>,
}

/// A resumed client's hooks build the level again.
pub(crate) fn install(world: &mut World) {
    world.features.insert(Physics::default());
    world.state_mut::<Prediction>().capture_scene =
        Some(|world, caller, stamp| Arc::new(PastScene::new(world, caller, stamp)));
    world.observe(|world, event| match event {
        LayerEvent::Changing => LayerHistory::remember(world),
        LayerEvent::Unloaded(number) => level::unload_layer(world, number),
        LayerEvent::Switched(index) => level::switch_layer(world, index),
        LayerEvent::SecretPlaced => {}
    });
}

fn is_in_range(vector: Vec3) -> bool {
    vector.abs().cmple(Vec3::splat(MAX_MAGNITUDE)).all()
}

/// A positive value, held to the limit, since `f32::MAX` and infinity are ways to say "no limit".
fn positive(value: f32) -> Option<f32> {
    (value > 0.0).then(|| value.min(MAX_MAGNITUDE))
}

/// The nearest value from zero to the limit. NaN becomes zero.
fn non_negative(value: f32) -> f32 {
    positive(value).unwrap_or(0.0)
}

/// The direction of a vector. Scaling comes first, because the square of a tiny one is inexact and
/// that of a huge one overflows.
fn unit(vector: Vec3) -> Option<Vec3> {
    let vector = vector.map(|it| it.clamp(f32::MIN, f32::MAX));
    (vector / vector.abs().max_element()).try_normalize()
}

/// The pose, unless it is out of range or its quaternion is too near zero to be a rotation.
fn checked_pose((position, rotation): (Vec3, Quat)) -> Option<Pose> {
    (is_in_range(position) && (f32::EPSILON..=MAX_MAGNITUDE).contains(&rotation.length()))
        .then(|| Pose::from_parts(position, rotation.normalize()))
}
