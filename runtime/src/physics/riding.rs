//! Keeps a rider on its carrier, whether it stands there or sits.
//!
//! A ride lasts one tick: each move or seat notes it anew. So the only state that a replay needs is who
//! carried whom when the last tick ended.

mod pushing;

use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
};

use glam::Vec3;
use rapier3d::math::Pose;

use self::pushing::Push;
use super::{Character, Movement, Physics, checked_pose, is_in_range};
use crate::{
    protocol::AnyId,
    world::{Cx, World},
};

/// The longest chain of riders that is carried in order.
const MAX_DEPTH: usize = 8;

#[derive(Clone, Copy)]
struct Ride {
    carrier: AnyId,
    is_seated: bool,
    /// Where the carrier and the rider were when they were last in step.
    frame: Pose,
    placed: Vec3,
}

impl Ride {
    /// The same, now that the carrier may have moved.
    fn carried(self, world: &World) -> Option<Self> {
        let frame = frame_of(world, self.carrier)?;
        let placed = match frame == self.frame {
            true => self.placed,
            false => frame * self.frame.inverse_transform_point(self.placed),
        };
        Some(Self {
            frame,
            placed,
            ..self
        })
    }
}

/// What handlers have done in this tick. They have no mutable world.
#[derive(Default)]
struct Notes {
    rides: Vec<(AnyId, Ride)>,
    /// Each with its character, and where the move started that gave it.
    pushes: Vec<(AnyId, Vec3, Vec<Push>)>,
    characters: BTreeMap<AnyId, Character>,
}

#[derive(Default)]
pub(super) struct Riding {
    /// By rider, as the last tick ended.
    rides: BTreeMap<AnyId, Ride>,
    /// Each of those after its carrier.
    riders: Vec<(AnyId, AnyId)>,
    /// The characters that moved in the last tick and may meet entities.
    pub(super) characters: BTreeMap<AnyId, Character>,
    notes: Mutex<Notes>,
}

impl Riding {
    pub(super) fn of(world: &World) -> &Self {
        &world.state::<Physics>().riding
    }

    pub(super) fn is_in_use(&self) -> bool {
        !(self.rides.is_empty() && self.characters.is_empty())
    }

    pub(super) fn carrier_of(&self, rider: AnyId) -> Option<AnyId> {
        self.rides.get(&rider).map(|it| it.carrier)
    }

    pub(super) fn is_seated(&self, rider: AnyId) -> bool {
        self.rides.get(&rider).is_some_and(|it| it.is_seated)
    }

    pub(super) fn riders_of(&self, carrier: AnyId) -> impl Iterator<Item = AnyId> {
        let rest = &self.riders[self.riders.partition_point(|it| it.0 < carrier)..];
        rest.iter()
            .take_while(move |it| it.0 == carrier)
            .map(|it| it.1)
    }

    /// On a client, only a step's doings count, since only those are replayed.
    fn notes(world: &World) -> Option<MutexGuard<'_, Notes>> {
        let notes = || {
            Self::of(world)
                .notes
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
        };
        (world.is_server() || world.handlers.is_in_step).then(notes)
    }
}

impl<T> Cx<'_, T> {
    /// [`World::move_character`] for the entity whose handler this is. Write the result to its position.
    ///
    /// If it stands on an entity, it is then carried along with that until its next move. If it has a
    /// [`mass`](Character::mass), it pushes the rigid bodies that it runs into, and they push it. Of several moves
    /// from one position in a tick, only the last pushes.
    pub fn move_character(
        &self,
        character: &Character,
        position: Vec3,
        translation: Vec3,
    ) -> Movement {
        let (world, id, start_of_move) = (&*self.world, self.entity(), position);
        let ride = Riding::of(world)
            .rides
            .get(&id)
            .filter(|it| it.placed == position);
        let position = ride
            .and_then(|it| it.carried(world))
            .map_or(position, |it| it.placed);
        let mut allowed = translation;
        let shove = pushing::shove(
            world,
            character,
            (position, &mut allowed),
            ride.map(|it| it.carrier),
        );
        let movement = world.move_character(character, position, allowed + shove);
        if character.meets_entities()
            && let Some(mut notes) = Riding::notes(world)
        {
            let ride = movement
                .carrier
                .and_then(|it| start(world, it, movement.position));
            notes.rides.extend(ride.map(|it| (id, it)));
            // An earlier move from the same place was only a trial.
            notes
                .pushes
                .retain(|it| (it.0, it.1) != (id, start_of_move));
            let pushes = pushing::pushes(world, character, &movement, translation);
            notes
                .pushes
                .extend((!pushes.is_empty()).then_some((id, start_of_move, pushes)));
            notes.characters.insert(id, character.clone());
        }
        movement
    }

    /// Seats this entity on another for this tick, at an `offset` from that one's pose. Returns where that
    /// is: write it to this entity's position. `None` if the carrier is absent, or is this entity.
    ///
    /// Call it on every tick, from a step or a tick hook, in place of [`move_character`](Self::move_character).
    pub fn ride(&self, carrier: impl Into<AnyId>, offset: Vec3) -> Option<Vec3> {
        let (world, carrier) = (&*self.world, carrier.into());
        let seat = Some(frame_of(world, carrier)? * offset).filter(|&it| is_in_range(it))?;
        if let Some(mut notes) = Riding::notes(world) {
            let ride = Ride {
                is_seated: true,
                ..start(world, carrier, seat)?
            };
            notes.rides.push((self.entity(), ride));
        }
        Some(seat)
    }
}

fn frame_of(world: &World, id: AnyId) -> Option<Pose> {
    checked_pose(world.pose_of(id)?)
}

fn start(world: &World, carrier: AnyId, placed: Vec3) -> Option<Ride> {
    Some(Ride {
        carrier,
        is_seated: false,
        frame: frame_of(world, carrier)?,
        placed,
    })
}

/// On a client: says who carried whom, as all their fields now are.
pub(super) fn restore(world: &mut World, rides: impl Iterator<Item = (AnyId, AnyId)>) {
    let rides = rides.filter_map(|(rider, carrier)| {
        Some((rider, start(world, carrier, world.pose_of(rider)?.0)?))
    });
    world.state_mut::<Physics>().riding.rides = rides.collect();
}

/// Takes a rider's position as it is now for where it was put.
pub(super) fn reseat(world: &mut World, rider: AnyId) {
    let pose = world.pose_of(rider);
    if let Some((ride, pose)) = world
        .state_mut::<Physics>()
        .riding
        .rides
        .get_mut(&rider)
        .zip(pose)
    {
        ride.placed = pose.0;
    }
}

/// Ends a tick in which `simulate` moves the rigid bodies.
pub(super) fn around(world: &mut World, simulate: impl FnOnce(&mut World)) {
    // Deferred work must not run while the simulation is out of the world.
    world.settle();
    let riding = &mut world.state_mut::<Physics>().riding;
    let notes = std::mem::take(
        riding
            .notes
            .get_mut()
            .unwrap_or_else(PoisonError::into_inner),
    );
    if !riding.is_in_use() && notes.rides.is_empty() && notes.characters.is_empty() {
        simulate(world);
        return super::contact::announce(world);
    }
    // A move whose result the game has not kept was only a trial.
    let is_kept =
        |(id, ride): &(AnyId, Ride)| world.pose_of(*id).is_some_and(|it| it.0 == ride.placed);
    let rides = BTreeMap::from_iter(notes.rides.into_iter().filter(is_kept));
    let mut riders = Vec::from_iter(rides.iter().map(|(&rider, it)| (it.carrier, rider)));
    riders.sort_unstable();
    let depth = |&id: &AnyId| {
        std::iter::successors(Some(id), |it| Some(rides.get(it)?.carrier))
            .take(MAX_DEPTH)
            .count()
    };
    let mut order = Vec::from_iter(rides.keys().copied().filter(|it| depth(it) < MAX_DEPTH));
    order.sort_by_key(depth);
    let riding = &mut world.state_mut::<Physics>().riding;
    (riding.rides, riding.riders, riding.characters) = (rides, riders, notes.characters);

    carry(world, &order);
    (notes.pushes.into_iter().flat_map(|it| it.2)).for_each(|it| it.apply(world));
    simulate(world);
    carry(world, &order);
    order
        .into_iter()
        .for_each(|it| super::simulation::mark_stale(world, it));
    super::contact::announce(world);
}

fn carry(world: &mut World, riders: &[AnyId]) {
    for &id in riders {
        let old = Riding::of(world).rides[&id];
        if let Some(ride) = old.carried(world).filter(|it| it.frame != old.frame) {
            world.set_pose(id, ride.placed, None);
            (world.state_mut::<Physics>().riding.rides).insert(id, ride);
            // A position of two numbers keeps only those.
            reseat(world, id);
        }
    }
}
