//! A world's simulation: reads the entities that changed, steps, and writes back what moved.
//!
//! The server's first steps once there is a body or a contact hook. A client's holds only its predicted set.

use std::collections::BTreeMap;

use rapier3d::dynamics::{RigidBody, RigidBodyHandle};

use super::{
    Physics,
    ccd::choose_bullets,
    declare::{Description, body_method},
    dynamics::Dynamics,
    joint::Joints,
    proxy::{Dynamic, Kinematic},
    riding::Riding,
};
use crate::{protocol::AnyId, world::World};

/// How fast an entity that is no rigid body may set off, in units a second.
pub(super) const RUNNING_SPEED: f32 = 5.0;
/// How many pieces of the level a client expects to have around its members.
const NEARBY_STATICS: usize = 32;

#[derive(Clone, Default)]
pub(super) struct Simulation {
    pub(super) dynamics: Dynamics,
    pub(super) bodies: BTreeMap<AnyId, Dynamic>,
    pub(super) kinematics: BTreeMap<AnyId, Kinematic>,
    pub(super) joints: Joints,
    /// The bodies that were faster than a runner after the last step.
    pub(super) fast: Vec<AnyId>,
    /// Entities to read at the next step, besides those that the game has touched.
    stale: Vec<AnyId>,
    has_stepped: bool,
}

/// Advances the rigid bodies by a tick.
///
/// It learns what changed from the tables' touched slots, so whatever changes an entity between
/// it and the capture that clears them must call [`keep_touched`].
pub(super) fn step(world: &mut World) {
    let Some(mut simulation) = world.state_mut::<Physics>().simulation.take() else {
        return;
    };
    if simulation.has_stepped
        || !simulation.bodies.is_empty()
        || simulation.dynamics.reporting.contains(&true)
    {
        simulation.read_entities(world);
        simulation.advance(world);
    } else {
        simulation.stale.clear();
    }
    world.state_mut::<Physics>().simulation = Some(simulation);
}

/// Has the server's next step look at what has been touched since this one, which a capture would forget.
pub(super) fn keep_touched(world: &mut World) {
    let ids = Vec::from_iter(
        world
            .is_server()
            .then(|| touched(world))
            .into_iter()
            .flatten(),
    );
    if let Some(simulation) = Simulation::existing(world) {
        simulation.stale.extend(ids);
    }
}

/// The entities with colliders or a body that the game has had mutable access to since the last capture.
fn touched(world: &World) -> impl Iterator<Item = AnyId> {
    let kinds = (0..)
        .zip(&world.code.vtables)
        .filter(|it| !it.1.attachments().is_empty());
    let tables = kinds.map(|(number, _)| world.table(number));
    tables.flat_map(|table| table.touched().map(|slot| table.slots[slot].id))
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
    if world.is_server()
        && let Some(simulation) = Simulation::existing(world)
    {
        simulation.stale.push(id);
    }
}

impl Simulation {
    /// The world's simulation, which on the server starts with the level in it.
    pub(super) fn of(world: &mut World) -> &mut Self {
        let (is_server, predicts) = (world.is_server(), world.registry.predicts);
        let Physics {
            level,
            simulation,
            reporting,
            ..
        } = world.state_mut();
        simulation.get_or_insert_with(|| {
            let mut simulation = Box::<Self>::default();
            simulation.dynamics.reporting = reporting.clone();
            // A recycled contact depends on where it began, which a client may not have seen.
            simulation
                .dynamics
                .rapier
                .integration_parameters
                .contact_recycling = !predicts;
            for (id, solid) in level.iter().filter(|_| is_server) {
                simulation.dynamics.add_static(id, solid);
            }
            for _ in (0..NEARBY_STATICS).filter(|_| !is_server) {
                simulation.dynamics.keep_static_index();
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

    pub(super) fn is_asleep(&self, id: AnyId) -> bool {
        self.body(id)
            .is_some_and(|it| it.is_sleeping() || self.bodies[&id].dormant.is_some())
    }

    fn read_entities(&mut self, world: &World) {
        let mut stale = std::mem::take(&mut self.stale);
        if !std::mem::replace(&mut self.has_stepped, true) {
            stale.extend(world.all_ids());
        }
        stale.extend(touched(world));
        stale.sort_unstable();
        stale.dedup();
        for id in stale.drain(..) {
            self.read_entity(world, id, true, world.dt());
        }
        self.stale = stale;
    }

    /// Follows an entity's fields. Its body is simulated only if it `may_move`, and is an obstacle otherwise.
    pub(super) fn read_entity(&mut self, world: &World, id: AnyId, may_move: bool, dt: f32) {
        let Some(mut entity) = Description::find(world, id) else {
            return self.remove(id);
        };
        entity.body.take_if(|_| !may_move);
        let carrier = Riding::of(world).carrier_of(id);
        // It follows its carrier only after the step, and would be in the way of that and its wheels.
        let carrier = carrier.filter(|it| {
            entity.body.is_none() && body_method(world.code.vtable(it.kind)).is_some()
        });
        let carriers = carrier
            .into_iter()
            .flat_map(|it| self.joints.partners(it).chain([it]));
        self.dynamics.set_carriers(id, carriers.collect());
        self.follow(id, entity, dt);
        if let Some(body) = self.bodies.get_mut(&id) {
            body.is_new = false;
        }
    }

    fn follow(&mut self, id: AnyId, entity: Description, dt: f32) {
        match entity.body.and_then(|it| it.joint) {
            Some(joint) => self.joints.declared.insert(id, joint),
            None => self.joints.declared.remove(&id),
        };
        if entity.body.is_none() && self.bodies.contains_key(&id) {
            self.remove(id);
        }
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
                let body = Dynamic::new(dynamics, id, entity.pose, settings, entity.colliders);
                dynamics.rapier.bodies[body.handle].user_data = to_user_data(id);
                self.bodies.insert(id, body);
            }
            (None, _) => {
                let kinematic = self.kinematics.entry(id).or_default();
                kinematic.follow(dynamics, id, entity.pose, &entity.colliders, dt);
            }
        }
    }

    pub(super) fn remove(&mut self, id: AnyId) {
        self.joints.declared.remove(&id);
        self.dynamics.set_carriers(id, Vec::new());
        if let Some(body) = self.bodies.remove(&id) {
            self.dynamics.rapier.remove_body(body.handle);
        }
        if let Some(kinematic) = self.kinematics.remove(&id) {
            kinematic.remove(&mut self.dynamics);
        }
    }

    /// Steps, and writes the pose of each body that was awake before the step or is after it.
    pub(super) fn advance(&mut self, world: &mut World) {
        let body_of = |id| self.bodies.get(&id).map(|it| it.handle);
        self.joints
            .follow(world, &mut self.dynamics.rapier, body_of);
        if !world.is_server() {
            (self.bodies.values_mut()).for_each(|it| it.wake_if_pushed(&self.dynamics));
        }
        let mut awake: Vec<_> = self.awake().collect();
        let settings = awake.iter().filter_map(|&handle| {
            let id = from_user_data(self.dynamics.rapier.bodies[handle].user_data);
            Some((handle, self.bodies.get(&id)?.settings.has_ccd))
        });
        let settings: Vec<_> = settings.collect();
        choose_bullets(&mut self.dynamics, &settings, world.dt());
        world.state_mut::<Physics>().contacts.waiting = self.dynamics.step(world.dt());
        if !world.is_server() {
            self.wake_the_disturbed();
        }
        awake.extend(self.awake());
        awake.sort_unstable_by_key(|handle| handle.into_raw_parts());
        awake.dedup();

        self.fast.clear();
        for handle in awake {
            let id = from_user_data(self.dynamics.rapier.bodies[handle].user_data);
            if let Some(proxy) = self.bodies.get_mut(&id) {
                proxy.hold(&mut self.dynamics);
                let body = &self.dynamics.rapier.bodies[handle];
                world.set_pose(id, body.translation(), Some(*body.rotation()));
                proxy.pose = world.pose_of(id).unwrap_or(proxy.pose);
                self.fast
                    .extend((body.linvel().length() > RUNNING_SPEED).then_some(id));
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
