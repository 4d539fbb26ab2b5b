//! The server's simulation: reads the entities that changed, steps, and writes back what moved.
//!
//! It first steps once there is a body.

use std::collections::BTreeMap;

use rapier3d::dynamics::{RigidBody, RigidBodyHandle};

use super::{
    Physics,
    ccd::choose_bullets,
    declare::{Description, body_method, collider_methods},
    dynamics::Dynamics,
    proxy::{Dynamic, Kinematic},
};
use crate::{protocol::AnyId, world::World};

#[derive(Default)]
pub(super) struct Simulation {
    pub(super) dynamics: Dynamics,
    bodies: BTreeMap<AnyId, Dynamic>,
    kinematics: BTreeMap<AnyId, Kinematic>,
    /// Entities to read at the next step, besides those that the game has touched.
    stale: Vec<AnyId>,
    has_stepped: bool,
}

/// Advances the rigid bodies by a tick.
///
/// It learns what changed from the tables' touched slots, so none of the game's code may run between
/// it and the capture that clears them.
pub(crate) fn step(world: &mut World) {
    // Deferred work must not run while the simulation is out of the world.
    world.settle();
    let Some(mut simulation) = world.state_mut::<Physics>().simulation.take() else {
        return;
    };
    if simulation.has_stepped || !simulation.bodies.is_empty() {
        simulation.read_entities(world);
        simulation.advance(world);
    } else {
        simulation.stale.clear();
    }
    world.state_mut::<Physics>().simulation = Some(simulation);
}

/// Gives an entity its body now, or brings the one that it has up to date.
pub(super) fn admit(world: &mut World, id: AnyId, description: Description) {
    let dt = world.dt();
    let simulation = Simulation::of(world);
    simulation.follow(id, description, dt);
    simulation.stale.push(id);
}

/// Has the next step look at an entity.
pub(super) fn mark_stale(world: &mut World, id: AnyId) {
    if let Some(simulation) = Simulation::existing(world) {
        simulation.stale.push(id);
    }
}

impl Simulation {
    /// The world's simulation, which starts with the level in it.
    pub(super) fn of(world: &mut World) -> &mut Self {
        let Physics {
            level, simulation, ..
        } = world.state_mut();
        simulation.get_or_insert_with(|| {
            let mut simulation = Box::<Self>::default();
            for (id, solid) in level.iter() {
                simulation.dynamics.add_static(id, solid);
            }
            simulation
        })
    }

    pub(super) fn existing(world: &mut World) -> Option<&mut Self> {
        world.state_mut::<Physics>().simulation.as_deref_mut()
    }

    pub(super) fn body(&self, id: AnyId) -> Option<&RigidBody> {
        self.dynamics
            .rapier
            .bodies
            .get(self.bodies.get(&id)?.handle)
    }

    pub(super) fn body_mut(&mut self, id: AnyId) -> Option<&mut RigidBody> {
        (self.dynamics.rapier.bodies).get_mut(self.bodies.get(&id)?.handle)
    }

    fn read_entities(&mut self, world: &World) {
        let mut stale = std::mem::take(&mut self.stale);
        if !std::mem::replace(&mut self.has_stepped, true) {
            stale.extend(world.all_ids());
        }
        for number in 0..world.registry.kinds.len() as u16 {
            let (kind, table) = (world.code.vtable(number), world.table(number));
            if body_method(kind).is_some() || collider_methods(kind).next().is_some() {
                stale.extend(table.touched().map(|slot| table.slots[slot].id));
            }
        }
        stale.sort_unstable();
        stale.dedup();
        for id in stale.drain(..) {
            match Description::find(world, id) {
                Some(description) => self.follow(id, description, world.dt()),
                None => self.remove(id),
            }
            if let Some(body) = self.bodies.get_mut(&id) {
                body.is_new = false;
            }
        }
        self.stale = stale;
    }

    fn follow(&mut self, id: AnyId, entity: Description, dt: f32) {
        let dynamics = &mut self.dynamics;
        match (entity.body, self.bodies.get_mut(&id)) {
            (Some(settings), Some(body)) => {
                body.follow(dynamics, entity.pose, settings, entity.colliders);
            }
            (Some(settings), None) => {
                // It has had colliders alone while its `#[rigid_body]` method was panicking.
                if let Some(kinematic) = self.kinematics.remove(&id) {
                    kinematic.remove(dynamics);
                }
                let body = Dynamic::new(dynamics, entity.pose, settings, entity.colliders);
                dynamics.rapier.bodies[body.handle].user_data = to_user_data(id);
                self.bodies.insert(id, body);
            }
            (None, Some(_)) => self.remove(id),
            (None, None) => {
                let kinematic = self.kinematics.entry(id).or_default();
                kinematic.follow(dynamics, entity.pose, &entity.colliders, dt);
            }
        }
    }

    fn remove(&mut self, id: AnyId) {
        if let Some(body) = self.bodies.remove(&id) {
            self.dynamics.rapier.remove_body(body.handle);
        }
        if let Some(kinematic) = self.kinematics.remove(&id) {
            kinematic.remove(&mut self.dynamics);
        }
    }

    /// Steps, and writes the pose of each body that was awake before the step or is after it.
    fn advance(&mut self, world: &mut World) {
        let mut awake: Vec<_> = self.awake().collect();
        let settings = awake.iter().filter_map(|&handle| {
            let id = from_user_data(self.dynamics.rapier.bodies[handle].user_data);
            Some((handle, self.bodies.get(&id)?.settings.has_ccd))
        });
        let settings: Vec<_> = settings.collect();
        choose_bullets(&mut self.dynamics, &settings, world.dt());
        self.dynamics.step(world.dt());
        awake.extend(self.awake());
        awake.sort_unstable_by_key(|handle| handle.into_raw_parts());
        awake.dedup();

        let code = world.code.clone();
        let bodies = &self.dynamics.rapier.bodies;
        for body in awake.into_iter().filter_map(|handle| bodies.get(handle)) {
            let id = from_user_data(body.user_data);
            if let Some(proxy) = self.bodies.get_mut(&id)
                && let Some(method) = body_method(code.vtable(id.kind))
                && let Some(pose) = method.set_pose(world, id, body.position())
            {
                proxy.pose = pose;
            }
        }
    }

    fn awake(&self) -> impl Iterator<Item = RigidBodyHandle> {
        (self.dynamics.rapier.active_bodies())
            .filter(|(_, body)| body.is_dynamic())
            .map(|(handle, _)| handle)
    }
}

fn to_user_data(id: AnyId) -> u128 {
    u128::from(id.kind) << 64 | u128::from(id.index) << 32 | u128::from(id.generation)
}

fn from_user_data(data: u128) -> AnyId {
    AnyId {
        kind: (data >> 64) as u16,
        index: (data >> 32) as u32,
        generation: data as u32,
    }
}
