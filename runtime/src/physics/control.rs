//! What handlers can do to rigid bodies.

use std::borrow::Cow;

use glam::Vec3;
use rapier3d::dynamics::RigidBody;

use super::{
    Physics,
    declare::Description,
    is_in_range,
    simulation::{Simulation, admit},
};
use crate::{
    protocol::AnyId,
    world::{Cx, ServerCx, World},
};

/// Each context has these as its own. Through `DerefMut`, an argument could not be `cx.id()`.
macro_rules! body_controls {
    ($context:ident $(.$inner:tt)?) => {
        /// Rigid bodies. These work from the moment that an entity spawns, in its own handlers too. Those
        /// that change a body wake it. They do nothing if the entity is absent or has no `#[rigid_body]`,
        /// or if a vector is NaN or beyond [`MAX_MAGNITUDE`](crate::physics::MAX_MAGNITUDE).
        ///
        /// A client has only the bodies that it predicts, and only a step can change those.
        impl<T> $context<'_, T> {
            /// Pushes a body through its centre of mass for the length of one tick.
            pub fn apply_force(&mut self, id: impl Into<AnyId>, force: Vec3) {
                self.apply_impulse(id, force * self.dt());
            }

            /// The same at a point of the world, which also turns it.
            pub fn apply_force_at(&mut self, id: impl Into<AnyId>, force: Vec3, point: Vec3) {
                self.apply_impulse_at(id, force * self.dt(), point);
            }

            /// Turns a body for the length of one tick, about the axis of `torque`.
            pub fn apply_torque(&mut self, id: impl Into<AnyId>, torque: Vec3) {
                let impulse = torque * self.dt();
                let apply = move |body: &mut RigidBody| body.apply_torque_impulse(impulse, true);
                change(self$(.$inner)?.world, id.into(), &[impulse], apply);
            }

            /// Pushes a body through its centre of mass. Its velocity changes by `impulse` over its mass.
            pub fn apply_impulse(&mut self, id: impl Into<AnyId>, impulse: Vec3) {
                let apply = move |body: &mut RigidBody| body.apply_impulse(impulse, true);
                change(self$(.$inner)?.world, id.into(), &[impulse], apply);
            }

            /// Pushes a body at a point of the world, which also turns it.
            pub fn apply_impulse_at(&mut self, id: impl Into<AnyId>, impulse: Vec3, point: Vec3) {
                let apply = move |body: &mut RigidBody| body.apply_impulse_at_point(impulse, point, true);
                change(self$(.$inner)?.world, id.into(), &[impulse, point], apply);
            }

            /// A body's velocity.
            pub fn velocity(&self, id: impl Into<AnyId>) -> Option<Vec3> {
                Some(motion(self, id.into())?.velocity)
            }

            /// Sets a body's velocity.
            pub fn set_velocity(&mut self, id: impl Into<AnyId>, velocity: Vec3) {
                let set = move |body: &mut RigidBody| body.set_linvel(velocity, true);
                change(self$(.$inner)?.world, id.into(), &[velocity], set);
            }

            /// A body's spin: an axis, scaled by radians a second.
            pub fn angular_velocity(&self, id: impl Into<AnyId>) -> Option<Vec3> {
                Some(motion(self, id.into())?.angular_velocity)
            }

            /// Sets a body's spin.
            pub fn set_angular_velocity(&mut self, id: impl Into<AnyId>, velocity: Vec3) {
                let set = move |body: &mut RigidBody| body.set_angvel(velocity, true);
                change(self$(.$inner)?.world, id.into(), &[velocity], set);
            }

            /// Whether the entity has a body that has come to rest, and so costs no bytes.
            pub fn is_asleep(&self, id: impl Into<AnyId>) -> bool {
                motion(self, id.into()).is_some_and(|motion| motion.is_asleep)
            }
        }
    };
}

body_controls!(Cx);
body_controls!(ServerCx.0);

/// The rules of the simulation, which clients are sent when they predict a body.
impl<T> ServerCx<'_, T> {
    /// Sets the acceleration of every body. It starts as 9.81 down the Y axis.
    pub fn set_gravity(&mut self, gravity: Vec3) {
        if is_in_range(gravity) {
            rules_of(self.0.world).set_gravity(gravity);
        }
    }

    /// Says whether colliders on two layers stop each other in the simulation, as all do at first.
    /// The two may be the same layer. Queries and characters have filters of their own.
    pub fn set_layers_collide(
        &mut self,
        a: impl Into<Cow<'static, str>>,
        b: impl Into<Cow<'static, str>>,
        collide: bool,
    ) {
        rules_of(self.0.world).set_layers_collide(&a.into(), &b.into(), collide);
    }
}

fn rules_of(world: &mut World) -> &mut super::dynamics::Dynamics {
    world.state_mut::<Physics>().are_rules_set_in_play |= world.has_ticked;
    &mut Simulation::of(world).dynamics
}

/// Changes a body, if the vectors that the change is made of are all in range.
fn change(
    world: &mut World,
    id: AnyId,
    vectors: &[Vec3],
    change: impl FnOnce(&mut RigidBody) + Send + Sync + 'static,
) {
    if !vectors.iter().copied().all(is_in_range) || !world.contains(id) {
        return;
    }
    if !world.is_server() {
        let is_in_step = world.handlers.is_in_step;
        return body_mut(world, id)
            .filter(|_| is_in_step)
            .map_or((), change);
    }
    if let Some(entity) = Description::find(world, id).filter(|entity| entity.body.is_some()) {
        admit(world, id, entity);
    }
    match body_mut(world, id) {
        Some(body) => change(body),
        // It may be running ahead of its spawn hooks, which are deferred and give it its body.
        None => world.defer(move |world| body_mut(world, id).map_or((), change)),
    }
}

fn body_mut(world: &mut World, id: AnyId) -> Option<&mut RigidBody> {
    Simulation::existing(world)?.body_mut(id)
}

struct Motion {
    velocity: Vec3,
    angular_velocity: Vec3,
    is_asleep: bool,
}

fn motion(world: &World, id: AnyId) -> Option<Motion> {
    world.find(id)?;
    let simulation = world.state::<Physics>().simulation.as_deref();
    match simulation.and_then(|simulation| simulation.body(id)) {
        Some(body) => Some(Motion {
            velocity: body.linvel(),
            angular_velocity: body.angvel(),
            is_asleep: simulation.is_some_and(|it| it.is_asleep(id)),
        }),
        None if !world.is_server() => None,
        None => Description::find(world, id)?.body.map(|settings| Motion {
            velocity: settings.velocity,
            angular_velocity: settings.angular_velocity,
            is_asleep: false,
        }),
    }
}
