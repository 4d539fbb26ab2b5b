//! A character controller that keeps no state, so that a predicted step can be replayed.

use std::{
    borrow::Cow,
    f32::consts::{FRAC_PI_2, FRAC_PI_4},
};

use glam::Vec3;
use rapier3d::math::Pose;

use super::{
    Collider, Hit, character_move::CharacterMove, collider::Name, declare::body_method,
    is_in_range, non_negative, unit,
};
use crate::{protocol::AnyId, world::World};

/// The shape and the abilities of something that walks, for [`World::move_character`].
///
/// ```
/// use tickwire::{glam::Vec3, physics::{Character, Collider}};
///
/// // With this offset, a position is that of the feet.
/// let shape = Collider::capsule(0.4, 1.8).offset(Vec3::Y * 0.9);
/// let walker = Character::new(shape).step_height(0.4).blocked_by(["doors"]);
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Character {
    pub(super) shape: Collider,
    pub(super) up: Vec3,
    pub(super) max_slope: f32,
    pub(super) step_height: f32,
    pub(super) snap_distance: f32,
    pub(super) blocked_by: Vec<Name>,
    pub(super) passes_through: Vec<Name>,
    pub(super) mass: Option<f32>,
}

impl Character {
    /// A character that the level blocks and no entity does. A capsule walks best.
    pub fn new(shape: Collider) -> Self {
        Self {
            shape,
            up: Vec3::Y,
            max_slope: FRAC_PI_4,
            step_height: 0.3,
            snap_distance: 0.3,
            blocked_by: Vec::new(),
            passes_through: Vec::new(),
            mass: None,
        }
    }

    /// Which way is up. It starts as Y. This does not turn the shape.
    pub fn up(mut self, up: Vec3) -> Self {
        self.up = unit(up).unwrap_or(self.up);
        self
    }

    /// The steepest slope that it climbs and stands on, in radians. It starts as 45 degrees.
    pub fn max_slope(mut self, radians: f32) -> Self {
        self.max_slope = non_negative(radians).min(FRAC_PI_2);
        self
    }

    /// The highest step that it walks up. It starts as 0.3, and 0 turns stepping off.
    pub fn step_height(mut self, height: f32) -> Self {
        self.step_height = non_negative(height);
        self
    }

    /// How far it is pulled down to stay on the ground, on a slope or stairs. It starts as 0.3, and
    /// 0 turns snapping off.
    pub fn snap_to_ground(mut self, distance: f32) -> Self {
        self.snap_distance = non_negative(distance);
        self
    }

    /// Has every rigid body block it, and lets the two push each other according to their masses.
    /// Give its entity a `#[collider]` too, for the bodies to bounce off.
    pub fn mass(mut self, mass: f32) -> Self {
        self.mass = super::positive(mass);
        self
    }

    /// Lets entities' colliders on these layers block it too, and carry it when it stands on them.
    ///
    /// Meeting one that moves or changes can cause a correction, unless the client predicts that.
    pub fn blocked_by(
        mut self,
        layers: impl IntoIterator<Item = impl Into<Cow<'static, str>>>,
    ) -> Self {
        self.blocked_by.extend(layers.into_iter().map(Into::into));
        self
    }

    /// Lets it through the colliders of the level, and of rigid bodies, on these layers.
    pub fn passes_through(
        mut self,
        layers: impl IntoIterator<Item = impl Into<Cow<'static, str>>>,
    ) -> Self {
        self.passes_through
            .extend(layers.into_iter().map(Into::into));
        self
    }

    pub(super) fn meets_entities(&self) -> bool {
        self.mass.is_some() || !self.blocked_by.is_empty()
    }

    pub(super) fn is_blocked_by(&self, world: &World, id: AnyId, collider: &Collider) -> bool {
        let is_pushed = || {
            self.mass.is_some()
                && body_method(world.code.vtable(id.kind)).is_some()
                && !self.passes_through.contains(&collider.layer)
        };
        !collider.is_sensor && (self.blocked_by.contains(&collider.layer) || is_pushed())
    }
}

/// Where a [`Character`] got to.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct Movement {
    /// Its new position.
    pub position: Vec3,
    /// Whether it stands on ground that is not too steep. Never true of a move upwards.
    pub is_grounded: bool,
    /// The entity that it stands on, if that ground is not the level's.
    pub carrier: Option<AnyId>,
    /// What it ran into on the way, in order. A collider may be listed more than once.
    pub hits: Vec<Hit>,
}

impl World {
    /// Works out where a character at `position` gets to if it tries to move by `translation`. It
    /// slides along walls, climbs slopes and steps, and follows the ground down.
    ///
    /// This changes nothing, and adds no gravity. [A context's](crate::Cx::move_character) also has the
    /// character ride and push. Against the level, the same arguments give the
    /// same bits on the server and on every client. With an argument that is NaN or beyond
    /// [`MAX_MAGNITUDE`](crate::physics::MAX_MAGNITUDE), the character stays where it is.
    pub fn move_character(
        &self,
        character: &Character,
        position: Vec3,
        translation: Vec3,
    ) -> Movement {
        (character.shape.solid(&Pose::from_translation(position)))
            .filter(|_| is_in_range(position) && is_in_range(translation))
            .map(|body| CharacterMove::new(self, character, body, translation).take(position))
            .filter(|movement| movement.position.is_finite())
            .unwrap_or(Movement {
                position,
                is_grounded: false,
                carrier: None,
                hits: Vec::new(),
            })
    }
}
