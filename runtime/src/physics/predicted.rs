//! Physics in a predicted set: on the server what is bound to what, and on a client the members' bodies.

use std::collections::{BTreeMap, BTreeSet};

use glam::Vec3;
use rapier3d::{
    geometry::Aabb,
    math::Pose,
    parry::{
        bounding_volume::BoundingVolume,
        query::{self, PointQuery},
    },
};

use super::{
    Physics, broad_phase, checked_pose,
    declare::{Description, body_method, collider_methods},
    hit::Holder,
    is_in_range,
    level::{Level, Source},
    proxy::Dynamic,
    riding::{self, Riding},
    scene::Scene,
    simulation::{RUNNING_SPEED, Simulation},
};
use crate::{
    prediction::{Bond, Manner, Mechanics, Motion, SavedBodies},
    protocol::AnyId,
    world::World,
};

/// No meeting is foreseen at a greater speed.
const MAX_SPEED: f32 = 40.0;
/// The gap at which two things count as touching.
const MARGIN: f32 = 0.25;
/// How far around a member a client simulates the level and other entities, besides its way in two ticks.
const SURROUNDINGS: f32 = 2.0;

pub(super) struct Rapier;

impl Mechanics for Rapier {
    fn is_in_use(&self, world: &World) -> bool {
        let Physics {
            simulation, riding, ..
        } = world.state();
        let has_colliders =
            || (world.code.vtables.iter()).any(|it| collider_methods(&**it).next().is_some());
        simulation.as_ref().is_some_and(|it| !it.bodies.is_empty())
            || riding.is_in_use()
            || (world.code.share_input.is_some() && has_colliders())
    }

    fn has_body(&self, world: &World, id: AnyId) -> bool {
        simulation(world).is_some_and(|it| it.bodies.contains_key(&id))
    }

    fn lacks_support(
        &self,
        world: &World,
        id: AnyId,
        is_told_of: &dyn Fn(AnyId) -> bool,
        is_stepped: &dyn Fn(AnyId) -> bool,
    ) -> bool {
        let Some((simulation, body)) =
            simulation(world).and_then(|it| Some((it, it.bodies.get(&id)?)))
        else {
            return false;
        };
        let joined = simulation
            .joints
            .partners(id)
            .map(|it| (Holder::Entity(it), true));
        let is_moving = |other| {
            (simulation.kinematics.get(&other)).is_some_and(|it| it.is_moving(&simulation.dynamics))
        };
        (simulation.dynamics.touched_by(body.handle).chain(joined)).any(|(holder, holds_it_up)| {
            match holder {
                Holder::Static(piece) => Level::of(world).is_server_only(piece),
                Holder::Entity(other) => {
                    world.contains(other)
                        && (!is_told_of(other)
                            || (holds_it_up && is_moving(other) && !is_stepped(other)))
                }
            }
        })
    }

    fn bonds(&self, world: &World, id: AnyId, speed: f32, seconds: f32) -> Vec<(AnyId, Bond)> {
        let (riding, simulation) = (Riding::of(world), simulation(world));
        let mut bonds = Vec::from_iter(riding.riders_of(id).map(|it| (it, Bond::Rider)));
        bonds.extend(riding.carrier_of(id).map(|it| (it, Bond::Carrier)));
        bonds.extend(
            simulation
                .iter()
                .flat_map(|it| it.joints.partners(id))
                .map(|it| (it, Bond::Touch)),
        );

        if seconds == 0.0 {
            return bonds;
        }
        let (character, is_body) = (riding.characters.get(&id), self.has_body(world, id));
        let Some(bounds) = bounds(world, id).or_else(|| {
            let origin = checked_pose((world.pose_of(id)?.0, Default::default()))?;
            Some(character?.shape.solid(&origin)?.bounds())
        }) else {
            return bonds;
        };
        let speed = if is_body {
            speed
        } else {
            speed.max(RUNNING_SPEED)
        };
        let reach = |other: f32| MARGIN + (speed + other).min(MAX_SPEED) * seconds;
        let region = bounds.loosened(reach(RUNNING_SPEED));
        let mut near = Vec::new();
        Scene::Present(world).each_of_entities(
            &|it| it.intersects(&region),
            |other, _| other != id,
            |other, solid| {
                let body = simulation.and_then(|it| it.body(other));
                let (own, theirs) = (bounds, solid.bounds());
                let gap = (own.mins - theirs.maxs)
                    .max(theirs.mins - own.maxs)
                    .max(Vec3::ZERO)
                    .length();
                let is_solid = is_body
                    || body.is_some()
                    || character.is_some_and(|it| it.is_blocked_by(world, other, solid.collider));
                if gap <= reach(body.map_or(RUNNING_SPEED, |it| it.linvel().length())) {
                    near.push((gap, other, if is_solid { Bond::Touch } else { Bond::Near }));
                }
            },
        );
        for &other in simulation
            .iter()
            .flat_map(|it| &it.fast)
            .filter(|&&it| it != id)
        {
            if let Some(body) = simulation.and_then(|it| it.body(other))
                && let gap = bounds.distance_to_local_point(body.translation(), true)
                && gap <= reach(body.linvel().length())
            {
                near.push((gap, other, Bond::Touch));
            }
        }
        near.sort_by(|a, b| a.0.total_cmp(&b.0));
        bonds.extend(near.into_iter().map(|(_, id, bond)| (id, bond)));
        bonds
    }

    fn read(&self, world: &World, id: AnyId, motion: &mut Motion) {
        motion.carrier = Riding::of(world).carrier_of(id);
        motion.is_seated = Riding::of(world).is_seated(id);
        let Some(simulation) = simulation(world) else {
            return;
        };
        if let Some(body) = simulation.body(id) {
            // A hook may have moved it since the step.
            if simulation.bodies[&id].pose == (motion.position, motion.rotation) {
                (motion.position, motion.rotation) = (body.translation(), *body.rotation());
            }
            (motion.velocity, motion.spin) = (body.linvel(), body.angvel());
            motion.rest = if simulation.is_asleep(id) {
                f32::INFINITY
            } else {
                body.activation().time_since_can_sleep
            };
        }
    }

    fn rules(&self, world: &World) -> Vec<u8> {
        simulation(world)
            .map(|it| it.dynamics.rules())
            .unwrap_or_default()
    }

    fn restore(
        &self,
        world: &mut World,
        saved: Option<&SavedBodies>,
        rules: &[u8],
        members: &[(AnyId, Manner, Motion)],
    ) {
        riding::restore(
            world,
            members.iter().filter_map(|it| Some((it.0, it.2.carrier?))),
        );
        let (tick, rate) = (world.tick, world.registry.rate);
        world.state_mut::<Physics>().contacts.heard.undo(tick, rate);
        if let Some(saved) = saved.and_then(|it| it.downcast_ref::<Simulation>()) {
            world.state_mut::<Physics>().simulation = Some(Box::new(saved.clone()));
        }
        let manners = Vec::from_iter(members.iter().map(|it| (it.0, it.1)));
        with_simulation(world, &manners, |world, simulation| {
            simulation.dynamics.set_rules(rules);
            for &(id, manner, _) in members {
                // A body keeps its contacts, so it must not take its corrected fields for a teleport.
                if let Some((proxy, pose)) = simulation.bodies.get_mut(&id).zip(world.pose_of(id)) {
                    proxy.pose = pose;
                }
                simulation.admit(world, id, manner, 0.0);
            }
            // A collider that appears wakes the bodies around it.
            simulation.surround(world, &manners);
            members
                .iter()
                .for_each(|(id, _, motion)| simulation.set_motion(*id, motion));
        });
    }

    fn step(&self, world: &mut World, members: &[(AnyId, Manner)]) {
        riding::around(world, |world| {
            with_simulation(world, members, |world, simulation| {
                for &(id, manner) in members {
                    simulation.admit(world, id, manner, world.dt());
                }
                simulation.surround(world, members);
                simulation.advance(world);
            });
            let time = (world.tick, world.registry.rate);
            let Physics {
                simulation,
                contacts,
                ..
            } = world.state_mut();
            let touching = simulation.iter().flat_map(|it| it.dynamics.touching());
            let is_member = |id| members.iter().any(|it| it.0 == id);
            let changes = std::mem::take(&mut contacts.waiting);
            contacts.waiting = contacts.heard.follow(time, changes, touching, is_member);
        });
    }

    fn reseat(&self, world: &mut World, rider: AnyId) {
        riding::reseat(world, rider);
    }

    fn way_out(&self, world: &World, body: AnyId, character: AnyId) -> Option<Vec3> {
        let (own, body_of) = (
            Riding::of(world).characters.get(&character)?,
            Description::find(world, body)?,
        );
        let origin = checked_pose((world.pose_of(character)?.0, Default::default()))?;
        let (shape, pose) = (own.shape.solid(&origin)?, checked_pose(body_of.pose)?);
        let blocking = body_of
            .colliders
            .iter()
            .filter(|it| own.is_blocked_by(world, body, it));
        let contacts = blocking.filter_map(|it| {
            let solid = it.solid(&pose)?;
            query::contact(&shape.pose, shape.shape, &solid.pose, solid.shape, 0.0).ok()?
        });
        let deepest = contacts.min_by(|a, b| a.dist.total_cmp(&b.dist))?;
        // Downwards lies the ground.
        let way = deepest.normal1 * -deepest.dist;
        Some(way - own.up * way.dot(own.up).min(0.0))
    }

    fn save(&self, world: &World) -> Option<SavedBodies> {
        Some(Box::new(simulation(world)?.clone()))
    }
}

fn simulation(world: &World) -> Option<&Simulation> {
    world.state::<Physics>().simulation.as_deref()
}

fn bounds(world: &World, id: AnyId) -> Option<Aabb> {
    broad_phase::bounds_of(world, id.kind, world.find(id)?)
}

/// A client has a simulation only while a member is a body, or may report a contact.
fn with_simulation(
    world: &mut World,
    members: &[(AnyId, Manner)],
    work: impl FnOnce(&mut World, &mut Simulation),
) {
    let reports = !members.is_empty() && world.state::<Physics>().reporting.contains(&true);
    if reports || members.iter().any(|it| it.1 == Manner::Simulated) {
        Simulation::of(world);
    } else {
        world.state_mut::<Physics>().simulation = None;
    }
    if let Some(mut simulation) = world.state_mut::<Physics>().simulation.take() {
        work(world, &mut simulation);
        world.state_mut::<Physics>().simulation = Some(simulation);
    }
}

impl Simulation {
    fn has(&self, id: AnyId) -> bool {
        self.bodies.contains_key(&id) || self.kinematics.contains_key(&id)
    }

    fn admit(&mut self, world: &mut World, id: AnyId, manner: Manner, dt: f32) {
        let is_body =
            manner == Manner::Simulated && body_method(world.code.vtable(id.kind)).is_some();
        if !self.has(id) || self.bodies.contains_key(&id) != is_body {
            world
                .state_mut::<Physics>()
                .contacts
                .heard
                .newcomers
                .insert(id);
        }
        self.read_entity(world, id, is_body, dt);
    }

    /// Has only the members, and what lies around them: the level, and other entities as they are in the view.
    fn surround(&mut self, world: &World, members: &[(AnyId, Manner)]) {
        let (mut statics, mut others) = (BTreeMap::new(), BTreeSet::new());
        let regions = members.iter().filter_map(|&(id, _)| {
            let speed = self.body(id).map_or(0.0, |it| it.linvel().length());
            Some(bounds(world, id)?.loosened(SURROUNDINGS + 2.0 * speed * world.dt()))
        });
        let regions = Vec::from_iter(regions);
        for region in &regions {
            statics.extend(Level::of(world).near(Source::ALL, region));
            others.extend(broad_phase::near(world, &|it| it.intersects(region)));
        }
        for id in Vec::from_iter(self.dynamics.statics.keys().copied()) {
            if statics.remove(&id).is_none() {
                self.dynamics.remove_static(id);
                self.dynamics.keep_static_index();
            }
        }
        (statics.into_iter()).for_each(|(id, solid)| self.dynamics.add_static(id, solid));

        let is_member = |id: AnyId| members.iter().any(|it| it.0 == id);
        let present = self.bodies.keys().chain(self.kinematics.keys()).copied();
        for id in Vec::from_iter(present.filter(|&it| !is_member(it) && !others.contains(&it))) {
            self.remove(id);
        }
        for id in others.into_iter().filter(|&it| !is_member(it)) {
            self.read_entity(world, id, false, 0.0);
        }
    }

    /// After a step: wakes the dormant bodies that something has moved. One that moves by its own weight
    /// stays, since the server's fell asleep while it was poised, and would not move.
    pub(super) fn wake_the_disturbed(&mut self) {
        let is_woken = |simulation: &Self, (&id, body): (&AnyId, &Dynamic)| {
            (body.is_stirred(&simulation.dynamics) && simulation.is_disturbed(id, body))
                .then_some(id)
        };
        while let Some(id) = self.bodies.iter().find_map(|it| is_woken(self, it)) {
            self.bodies.entry(id).and_modify(|it| it.dormant = None);
        }
    }

    /// Whether a body has a joint, or touches something that moves, or has lost all that held it up.
    fn is_disturbed(&self, id: AnyId, body: &Dynamic) -> bool {
        let moves = |other| {
            self.bodies
                .get(&other)
                .is_some_and(|it| it.dormant.is_none())
                || (self.kinematics.get(&other)).is_some_and(|it| it.is_moving(&self.dynamics))
        };
        let mut touched = self.dynamics.touched_by(body.handle).peekable();
        self.joints.declared.contains_key(&id)
            || self.joints.partners(id).next().is_some()
            || touched.peek().is_none()
            || touched.any(|it| it.0.entity().is_some_and(moves))
    }

    fn set_motion(&mut self, id: AnyId, motion: &Motion) {
        let is_sound = is_in_range(motion.position)
            && is_in_range(motion.velocity)
            && is_in_range(motion.spin);
        let Some(body) = self.body_mut(id).filter(|_| is_sound) else {
            return;
        };
        let pose = Pose::from_parts(motion.position, motion.rotation);
        body.set_position(pose, false);
        body.set_linvel(motion.velocity, false);
        body.set_angvel(motion.spin, false);
        if motion.rest.is_finite() {
            body.wake_up(false);
            body.activation_mut().time_since_can_sleep = motion.rest;
        }
        if let Some(proxy) = self.bodies.get_mut(&id) {
            proxy.dormant = motion.rest.is_infinite().then_some(pose);
        }
    }
}
