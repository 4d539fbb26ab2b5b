//! The bodies that stand for an entity in rapier's world, and how they follow its fields.

use glam::{Quat, Vec3};
use rapier3d::{
    dynamics::{RigidBodyBuilder, RigidBodyHandle},
    math::Pose,
};

use super::{Collider, RigidBody, checked_pose, collider::Solid, dynamics::Dynamics, hit::Holder};
use crate::protocol::AnyId;

/// A kinematic collider that moves faster than this, in units a second, has been teleported. It
/// arrives with no velocity, so that a respawn flings nothing.
const MAX_PUSHING_SPEED: f32 = 60.0;

/// A dormant body wakes at this speed, in units or radians a second.
const WAKING_SPEED: f32 = 0.05;

/// An entity that the simulation moves.
#[derive(Clone)]
pub(super) struct Dynamic {
    id: AnyId,
    pub(super) handle: RigidBodyHandle,
    /// What the entity's fields last said. If they say otherwise, the game has moved it.
    pub(super) pose: (Vec3, Quat),
    /// Whether it has yet to be stepped.
    pub(super) is_new: bool,
    /// On a client: where the server has it asleep. Rapier cannot be told to put one body to sleep.
    pub(super) dormant: Option<Pose>,
    pub(super) settings: RigidBody,
    colliders: Vec<Collider>,
}

impl Dynamic {
    pub(super) fn new(
        dynamics: &mut Dynamics,
        id: AnyId,
        pose: (Vec3, Quat),
        settings: RigidBody,
        colliders: Vec<Collider>,
    ) -> Self {
        let body = RigidBodyBuilder::dynamic()
            .pose(checked_pose(pose).unwrap_or(Pose::IDENTITY))
            .linvel(settings.velocity)
            .angvel(settings.angular_velocity);
        let proxy = Self {
            id,
            handle: dynamics.rapier.insert_body(body),
            pose,
            is_new: true,
            dormant: None,
            settings,
            colliders,
        };
        settings.configure(&mut dynamics.rapier.bodies[proxy.handle]);
        proxy.build_colliders(dynamics);
        proxy
    }

    /// Takes on what the game has changed. If that is nothing, a sleeping body sleeps on.
    pub(super) fn follow(
        &mut self,
        dynamics: &mut Dynamics,
        pose: (Vec3, Quat),
        settings: RigidBody,
        colliders: Vec<Collider>,
    ) {
        if pose != self.pose {
            self.teleport(dynamics, pose);
        }
        let old = std::mem::replace(&mut self.settings, settings);
        if self.is_new {
            // A spawn hook may have set the fields that the initial velocities come from.
            let body = &mut dynamics.rapier.bodies[self.handle];
            let spin = settings.angular_velocity - old.angular_velocity;
            body.set_linvel(body.linvel() + (settings.velocity - old.velocity), true);
            body.set_angvel(body.angvel() + spin, true);
        }
        if settings.lasting() != old.lasting() {
            settings.configure(&mut dynamics.rapier.bodies[self.handle]);
        }
        if settings.mass != old.mass || !are_same(&colliders, &self.colliders) {
            self.colliders = colliders;
            self.build_colliders(dynamics);
        }
    }

    /// Before a step. On the server any push wakes a body, however gentle.
    pub(super) fn wake_if_pushed(&mut self, dynamics: &Dynamics) {
        (self.dormant).take_if(|_| dynamics.rapier.bodies[self.handle].is_moving());
    }

    /// Whether it is dormant, and the last step has moved it in earnest.
    pub(super) fn is_stirred(&self, dynamics: &Dynamics) -> bool {
        let body = &dynamics.rapier.bodies[self.handle];
        self.dormant.is_some() && body.linvel().length().max(body.angvel().length()) > WAKING_SPEED
    }

    /// After a step: puts a dormant body back.
    pub(super) fn hold(&self, dynamics: &mut Dynamics) {
        if let Some(pose) = self.dormant {
            let body = &mut dynamics.rapier.bodies[self.handle];
            body.set_position(pose, false);
            body.set_linvel(Vec3::ZERO, false);
            body.set_angvel(Vec3::ZERO, false);
        }
    }

    /// A pose that is out of range leaves the body where it is, and the next step writes over it.
    fn teleport(&mut self, dynamics: &mut Dynamics, pose: (Vec3, Quat)) {
        let body = &mut dynamics.rapier.bodies[self.handle];
        if let Some(mut target) = checked_pose(pose) {
            if pose.1 == self.pose.1 {
                // The entity may have no field for the rotation.
                target.rotation = *body.rotation();
            }
            body.set_position(target, true);
        }
        body.wake_up(true);
        (self.pose, self.dormant) = (pose, None);
    }

    fn build_colliders(&self, dynamics: &mut Dynamics) {
        dynamics.remove_colliders(self.handle);
        let solids = || solids(&self.colliders, &Pose::IDENTITY);
        let mass_of = |solid: Solid<'_>| solid.shape.mass_properties(solid.collider.density).mass();
        let natural_mass: f32 = solids().map(mass_of).sum();
        let (scale, added_mass) = match (natural_mass.is_normal(), self.settings.mass) {
            (true, mass) => (mass.map_or(1.0, |mass| mass / natural_mass), 0.0),
            (false, mass) => (0.0, mass.unwrap_or(1.0)),
        };
        for solid in solids() {
            let density = solid.collider.density * scale;
            dynamics.insert(
                Holder::Entity(self.id),
                solid,
                |it| it.density(density),
                Some(self.handle),
            );
        }
        // Rapier would wait for the next step, and an impulse before that would find no mass.
        let body = &mut dynamics.rapier.bodies[self.handle];
        body.set_additional_mass(added_mass, true);
        body.recompute_mass_properties_from_colliders(&dynamics.rapier.colliders);
        body.wake_up(true);
    }
}

/// An entity that the game moves, and that pushes bodies.
///
/// Each collider is a body of its own, so that one whose offset changes has a velocity too.
#[derive(Clone, Default)]
pub(super) struct Kinematic {
    parts: Vec<(Collider, RigidBodyHandle)>,
}

impl Kinematic {
    /// Whether it moved in the last step.
    pub(super) fn is_moving(&self, dynamics: &Dynamics) -> bool {
        self.parts
            .iter()
            .any(|it| dynamics.rapier.bodies[it.1].is_moving())
    }

    /// Has the colliders reach their new places during the next step, which lasts `dt`. If that is zero,
    /// they are there at once.
    pub(super) fn follow(
        &mut self,
        dynamics: &mut Dynamics,
        id: AnyId,
        pose: (Vec3, Quat),
        colliders: &[Collider],
        dt: f32,
    ) {
        let origin = checked_pose(pose);
        let mut old = std::mem::take(&mut self.parts).into_iter();
        for solid in origin.iter().flat_map(|origin| solids(colliders, origin)) {
            let handle = match old.next() {
                Some((collider, handle)) if collider.is_like(solid.collider) => {
                    move_part(dynamics, handle, solid.pose, dt);
                    handle
                }
                other => {
                    if let Some((_, handle)) = other {
                        dynamics.rapier.remove_body(handle);
                    }
                    dynamics.wake_around(solid);
                    let body = RigidBodyBuilder::kinematic_position_based().pose(solid.pose);
                    let body = dynamics.rapier.insert_body(body);
                    dynamics.insert(
                        Holder::Entity(id),
                        solid,
                        |it| it.position(Pose::IDENTITY),
                        Some(body),
                    );
                    body
                }
            };
            self.parts.push((solid.collider.clone(), handle));
        }
        for (_, handle) in old {
            dynamics.rapier.remove_body(handle);
        }
    }

    pub(super) fn remove(self, dynamics: &mut Dynamics) {
        for (_, handle) in self.parts {
            dynamics.rapier.remove_body(handle);
        }
    }
}

fn move_part(dynamics: &mut Dynamics, handle: RigidBodyHandle, target: Pose, dt: f32) {
    let now = *dynamics.rapier.bodies[handle].position();
    if now == target {
        return;
    }
    let body = &mut dynamics.rapier.bodies[handle];
    if now.translation.distance(target.translation) >= MAX_PUSHING_SPEED * dt {
        body.set_position(target, true);
    } else {
        body.set_next_kinematic_position(target);
    }
}

fn solids<'a>(colliders: &'a [Collider], origin: &'a Pose) -> impl Iterator<Item = Solid<'a>> {
    colliders
        .iter()
        .filter_map(|collider| collider.solid(origin))
}

/// Whether they are the same to the simulation. It skips those with NaN, which equal nothing.
fn are_same(a: &[Collider], b: &[Collider]) -> bool {
    let (a, b) = (solids(a, &Pose::IDENTITY), solids(b, &Pose::IDENTITY));
    (a.map(|solid| solid.collider)).eq(b.map(|solid| solid.collider))
}
