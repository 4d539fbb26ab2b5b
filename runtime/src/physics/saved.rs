//! What a save holds of the simulation, beyond the entities' fields.

use std::collections::BTreeSet;

use glam::{Quat, Vec3};

use super::{
    Physics, checked_pose,
    contact::SavedContact,
    declare::Description,
    dynamics::Rules,
    is_in_range,
    simulation::{Simulation, admit},
};
use crate::{Wire, protocol::AnyId, world::World};

#[derive(Wire, Default)]
pub(crate) struct SavedPhysics {
    /// Those that the game set as it started are left to it.
    rules: Option<Rules>,
    bodies: Vec<SavedBody>,
    contacts: BTreeSet<SavedContact>,
}

#[derive(Wire)]
struct SavedBody {
    id: AnyId,
    /// The entity may have no field for it.
    rotation: Quat,
    velocity: Vec3,
    spin: Vec3,
    is_asleep: bool,
}

impl SavedPhysics {
    pub(crate) fn of(world: &World) -> Self {
        let Physics {
            simulation: Some(simulation),
            contacts,
            are_rules_set_in_play,
            ..
        } = world.state()
        else {
            return Self::default();
        };
        let bodies = simulation.bodies.iter().map(|(&id, proxy)| {
            let body = &simulation.dynamics.rapier.bodies[proxy.handle];
            // The game may have turned it since the last step.
            let turned = world
                .pose_of(id)
                .map(|it| it.1)
                .filter(|&it| it != proxy.pose.1);
            let rotation = turned.unwrap_or(*body.rotation());
            SavedBody {
                id,
                rotation,
                velocity: body.linvel(),
                spin: body.angvel(),
                is_asleep: body.is_sleeping(),
            }
        });
        let touching = || {
            simulation
                .dynamics
                .touching()
                .filter_map(|it| it.saved())
                .collect()
        };
        Self {
            rules: are_rules_set_in_play.then(|| simulation.dynamics.named_rules()),
            bodies: bodies.collect(),
            contacts: contacts.loaded.clone().unwrap_or_else(touching),
        }
    }

    /// Call it once the game's hooks have run.
    pub(crate) fn restore(self, world: &mut World) {
        if let Some(rules) = self.rules {
            Simulation::of(world).dynamics.follow_rules(rules);
            world.state_mut::<Physics>().are_rules_set_in_play = true;
        }
        for SavedBody {
            id,
            rotation,
            velocity,
            spin,
            is_asleep,
        } in self.bodies
        {
            let Some(entity) = Description::find(world, id).filter(|it| it.body.is_some()) else {
                continue;
            };
            let pose = checked_pose((entity.pose.0, rotation));
            admit(world, id, entity);
            let simulation = Simulation::of(world);
            simulation
                .bodies
                .entry(id)
                .and_modify(|it| it.is_new = false);
            if let Some(body) = simulation
                .body_mut(id)
                .filter(|_| is_in_range(velocity) && is_in_range(spin))
            {
                pose.into_iter().for_each(|it| body.set_position(it, false));
                body.set_linvel(velocity, false);
                body.set_angvel(spin, false);
                // Rapier finds no contacts for a body that starts asleep, so it gets one step first.
                if is_asleep {
                    let activation = body.activation_mut();
                    activation.time_since_can_sleep = activation.time_until_sleep;
                }
            }
        }
        world.state_mut::<Physics>().contacts.loaded =
            Some(self.contacts).filter(|it| !it.is_empty());
    }
}
