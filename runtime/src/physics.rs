//! Hit shapes, a static level, rigid bodies and a character controller, on rapier3d.
//!
//! | To | Use |
//! |---|---|
//! | give an entity a shape | a `#[collider]` method that returns a [`Collider`] |
//! | build the level | [`Cx::add_static`](crate::Cx::add_static) |
//! | cast rays and shapes | [`World::raycast`](crate::World::raycast), [`Past::raycast`](crate::Past::raycast), [`Query`] |
//! | have the server simulate an entity | a `#[rigid_body]` method that returns a [`RigidBody`] |
//! | walk in a predicted step | [`Cx::move_character`](crate::Cx::move_character), [`Character`] |
//! | sit in a vehicle | [`Cx::ride`](crate::Cx::ride) |
//! | join two bodies | [`RigidBody::joint`], [`Joint`] |
//! | hear of a touch | an `#[on(contact)]` hook that takes a [`Contact`], [`Collider::sensor`] |
//!
//! The defaults suit metres, kilograms and seconds, with Y up.

mod approach;
mod body;
mod broad_phase;
mod cast;
mod ccd;
mod character;
mod character_move;
mod collider;
mod contact;
mod control;
mod declare;
mod dynamics;
mod hit;
mod joint;
mod layer_history;
mod level;
mod predicted;
mod proxy;
mod query;
mod riding;
mod saved;
mod scene;
mod sight;
mod simulation;
mod surroundings;

use std::{collections::BTreeMap, sync::Arc};

use glam::{Quat, Vec3};
use rapier3d::math::Pose;

pub(crate) use self::saved::SavedPhysics;
pub use self::{
    body::RigidBody,
    character::{Character, Movement},
    collider::Collider,
    contact::Contact,
    declare::{__add_collider, __add_rigid_body, Colliders},
    hit::Hit,
    joint::Joint,
    level::StaticId,
    query::Query,
};
use self::{
    broad_phase::{BroadPhase, PastTrees},
    contact::ContactLog,
    layer_history::LayerHistory,
    level::Level,
    riding::Riding,
    scene::PastScene,
    sight::Occluders,
    simulation::Simulation,
};
use crate::{
    levels::LayerEvent,
    prediction::Prediction,
    world::{Hook, World},
};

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
    broad_phase: BroadPhase,
    past_trees: PastTrees,
    riding: Riding,
    contacts: ContactLog,
    /// By kind: whether it has a contact hook on this side.
    reporting: Arc<[bool]>,
    /// Whether the gravity or the layers that collide were set after the first tick.
    are_rules_set_in_play: bool,
    /// The first rigid body or setting creates it.
    simulation: Option<Box<Simulation>>,
}

/// A resumed client's hooks build the level again.
pub(crate) fn install(world: &mut World) {
    let (code, on_server) = (world.code.clone(), world.is_server());
    let reporting = code.vtables.iter().map(|kind| {
        [Hook::Contact, Hook::ContactEnded]
            .iter()
            .any(|&it| kind.has_hook(it, on_server))
    });
    let reporting: Arc<[bool]> = reporting.collect();
    let has_contacts = reporting.contains(&true);
    world.features.insert(Physics {
        reporting,
        ..Physics::default()
    });
    if has_contacts && on_server {
        Simulation::of(world);
    }
    broad_phase::install(world);
    world.state_mut::<Prediction>().mechanics = Some(&predicted::Rapier);
    world.state_mut::<Prediction>().capture_scene =
        Some(|world, caller, stamp| Arc::new(PastScene::new(world, caller, stamp)));
    world.observe(|world, event| match event {
        LayerEvent::Changing => LayerHistory::remember(world),
        LayerEvent::Unloaded(number) => level::unload_layer(world, number),
        LayerEvent::Switched(index) => level::switch_layer(world, index),
        LayerEvent::SecretPlaced => {}
    });
}

/// Runs what follows the steps and tick hooks of the server's tick.
pub(crate) fn step(world: &mut World) {
    riding::around(world, simulation::step);
}

/// The server has sent state.
pub(crate) fn handle_send(world: &mut World) {
    layer_history::handle_send(world);
    broad_phase::handle_send(world);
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
