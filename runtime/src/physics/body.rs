//! The settings of an entity that the server simulates.

use glam::Vec3;
use rapier3d::dynamics;

use super::{Joint, MAX_MAGNITUDE, is_in_range, non_negative, positive};

/// What a `#[rigid_body]` method returns: how the server simulates the entity.
///
/// The body's shape is the entity's colliders, and its pose is the fields marked `position` and
/// `rotation`. The method is asked again whenever the entity has changed, so any setting but the
/// initial velocities may follow its fields. A value that is NaN or out of range is left out.
///
/// ```
/// use tickwire::{glam::Vec3, physics::RigidBody};
///
/// let grenade = RigidBody::new().mass(0.4).velocity(Vec3::new(8.0, 5.0, 0.0)).ccd(true);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct RigidBody {
    pub(super) mass: Option<f32>,
    pub(super) velocity: Vec3,
    pub(super) angular_velocity: Vec3,
    linear_damping: f32,
    angular_damping: f32,
    gravity_scale: f32,
    is_rotation_locked: bool,
    /// `None` leaves it to the body's speed.
    pub(super) has_ccd: Option<bool>,
    pub(super) joint: Option<Joint>,
}

impl Default for RigidBody {
    fn default() -> Self {
        Self::new()
    }
}

impl RigidBody {
    /// A body at rest, whose mass follows from the volume and density of its colliders. If that
    /// comes to nothing, its mass is 1.
    pub fn new() -> Self {
        Self {
            mass: None,
            velocity: Vec3::ZERO,
            angular_velocity: Vec3::ZERO,
            linear_damping: 0.0,
            angular_damping: 0.0,
            gravity_scale: 1.0,
            is_rotation_locked: false,
            has_ccd: None,
            joint: None,
        }
    }

    /// Its whole mass, which is held to [`MAX_MAGNITUDE`]. The densities of its colliders then say
    /// only how that is spread.
    pub fn mass(mut self, mass: f32) -> Self {
        self.mass = positive(mass);
        self
    }

    /// The velocity that it spawns with.
    pub fn velocity(mut self, velocity: Vec3) -> Self {
        if is_in_range(velocity) {
            self.velocity = velocity;
        }
        self
    }

    /// The spin that it spawns with: an axis, scaled by radians a second.
    pub fn angular_velocity(mut self, velocity: Vec3) -> Self {
        if is_in_range(velocity) {
            self.angular_velocity = velocity;
        }
        self
    }

    /// The rate at which it loses speed, for each second. It starts as 0.
    pub fn linear_damping(mut self, rate: f32) -> Self {
        self.linear_damping = non_negative(rate);
        self
    }

    /// The rate at which it loses spin, for each second. It starts as 0, so a ball rolls for ever.
    pub fn angular_damping(mut self, rate: f32) -> Self {
        self.angular_damping = non_negative(rate);
        self
    }

    /// How strongly gravity pulls it. It starts as 1.
    pub fn gravity_scale(mut self, scale: f32) -> Self {
        if scale.abs() <= MAX_MAGNITUDE {
            self.gravity_scale = scale;
        }
        self
    }

    /// Whether contacts and impulses leave its rotation alone. Lock it if the entity has no field
    /// marked `rotation`, unless it is a ball.
    pub fn lock_rotation(mut self, is_locked: bool) -> Self {
        self.is_rotation_locked = is_locked;
        self
    }

    /// Continuous collision detection, which keeps a fast body from passing through other entities.
    /// By default a body has it while it is fast. No body passes through the level.
    ///
    /// Two bodies that have it are not swept against each other. Turn it on for a projectile that
    /// must hit other fast bodies: those that are left at the default then go without, while it flies
    /// near them.
    pub fn ccd(mut self, is_on: bool) -> Self {
        self.has_ccd = Some(is_on);
        self
    }

    /// Joins it to something. A body declares one joint, and any number of others may be joined to it.
    pub fn joint(mut self, joint: impl Into<Option<Joint>>) -> Self {
        self.joint = joint.into();
        self
    }

    /// These settings without what only matters at the spawn.
    pub(super) fn lasting(self) -> Self {
        self.velocity(Vec3::ZERO).angular_velocity(Vec3::ZERO)
    }

    /// Applies every lasting setting but the mass.
    pub(super) fn configure(&self, body: &mut dynamics::RigidBody) {
        body.set_linear_damping(self.linear_damping);
        body.set_angular_damping(self.angular_damping);
        body.set_gravity_scale(self.gravity_scale, true);
        body.lock_rotations(self.is_rotation_locked, true);
    }
}
