//! Turns continuous collision detection on for the bodies that are fast enough to need it.
//!
//! Rapier sweeps every fast body against the level, but only a *bullet* against entities, and never
//! against another bullet. So making every body a bullet would let them all through each other.

use glam::Vec3;
use rapier3d::{
    dynamics::{RigidBody, RigidBodyHandle},
    geometry::ColliderHandle,
};

use super::dynamics::Dynamics;

/// A ball that holds a body throughout the next step.
struct Reach {
    centre: Vec3,
    radius: f32,
}

impl Reach {
    fn of(dynamics: &Dynamics, body: &RigidBody, dt: f32) -> Self {
        let centre = body.translation();
        let extents = body.colliders().iter().map(|&collider| {
            let bounds = dynamics.rapier.colliders[collider].compute_aabb();
            bounds.center().distance(centre) + bounds.half_extents().length()
        });
        let radius = extents.fold(0.0, f32::max) + body.linvel().length() * dt;
        Self { centre, radius }
    }

    fn meets(&self, other: &Self) -> bool {
        self.centre.distance(other.centre) <= self.radius + other.radius
    }
}

/// Chooses the bullets of the next step among the `awake` bodies, each with its own `ccd` setting.
pub(super) fn choose_bullets(
    dynamics: &mut Dynamics,
    awake: &[(RigidBodyHandle, Option<bool>)],
    dt: f32,
) {
    let rapier = &dynamics.rapier;
    let is_fast = |body: &RigidBody| {
        // In a step longer than half its thickness, its centre can get past a surface.
        let step = body.linvel().length() * dt;
        let is_outrun = |&it: &ColliderHandle| step > rapier.colliders[it].shape().ccd_thickness();
        body.colliders().iter().any(is_outrun)
    };
    // A slow body is no bullet even with `ccd(true)`, or fast ones would pass through it.
    let fast = (awake.iter()).filter(|it| it.1 != Some(false) && is_fast(&rapier.bodies[it.0]));
    let fast =
        fast.map(|&(it, setting)| (it, setting, Reach::of(dynamics, &rapier.bodies[it], dt)));
    let (declared, others): (Vec<_>, Vec<_>) = fast.partition(|it| it.1 == Some(true));
    for &(handle, _) in awake {
        if dynamics.rapier.bodies[handle].is_ccd_enabled() {
            dynamics.rapier.bodies[handle].enable_ccd(false);
        }
    }
    // The others give way to the game's own bullets, which must be able to hit them.
    let others = (others.iter()).filter(|own| !declared.iter().any(|it| it.2.meets(&own.2)));
    for &(handle, ..) in declared.iter().chain(others) {
        dynamics.rapier.bodies[handle].enable_ccd(true);
    }
}
