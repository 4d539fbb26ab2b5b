//! The colliders of a world that belong to no entity and never move.

use std::{cell::RefCell, sync::Arc};

use rapier3d::{geometry::Aabb, math::Pose, parry::partitioning::Bvh};

use super::{
    Collider, Hit,
    cast::Sweep,
    collider::Solid,
    hit::Holder,
    simulation::{Simulation, resource_or_default},
};
use crate::world::{Cx, World};

/// A collider of one world's level, from [`Cx::add_static`].
///
/// Once the collider is removed, the id names nothing. Two worlds that add and remove in the same
/// order give out the same ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StaticId {
    serial: u64,
    slot: u32,
}

#[derive(Clone, Default)]
pub(super) struct Level {
    slots: Vec<Option<(StaticId, Collider)>>,
    vacant: Vec<u32>,
    added: u64,
    /// Its leaves are slots.
    tree: Bvh,
}

impl Level {
    pub(super) fn of(world: &World) -> Option<&Arc<Self>> {
        world.resource()
    }

    fn insert(&mut self, collider: Collider) -> StaticId {
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        self.added += 1;
        let id = StaticId {
            serial: self.added,
            slot,
        };
        if let Some(solid) = collider.solid(&Pose::IDENTITY) {
            self.tree.insert(solid.bounds(), slot);
        }
        self.slots[slot as usize] = Some((id, collider));
        id
    }

    fn remove(&mut self, id: StaticId) -> bool {
        let slot = self.slots.get_mut(id.slot as usize);
        let removed = slot.and_then(|slot| slot.take_if(|(held, _)| *held == id));
        if removed.is_some() {
            self.tree.remove(id.slot);
            self.vacant.push(id.slot);
        }
        removed.is_some()
    }

    fn get(&self, slot: u32) -> Option<(StaticId, Solid<'_>)> {
        let (id, collider) = self.slots[slot as usize].as_ref()?;
        Some((*id, collider.solid(&Pose::IDENTITY)?))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (StaticId, Solid<'_>)> {
        (0..self.slots.len() as u32).filter_map(|slot| self.get(slot))
    }

    /// The colliders whose bounds meet `region`.
    pub(super) fn near<'a>(
        &'a self,
        region: &'a Aabb,
    ) -> impl Iterator<Item = (StaticId, Solid<'a>)> {
        (self.tree.intersect_aabb(region)).filter_map(|slot| self.get(slot))
    }

    /// The first of the colliders that `admits` accepts in the way of `sweep`.
    pub(super) fn cast(
        &self,
        sweep: &Sweep<'_>,
        admits: impl Fn(&Collider) -> bool,
    ) -> Option<Hit> {
        let nearest = RefCell::new(None);
        // The tree looks only for what is nearer than the cost that it is given.
        self.tree.find_best(
            sweep.reach.next_up(),
            |node, _| sweep.entry(&node.aabb()).unwrap_or(f32::MAX),
            |slot, best| {
                let (id, solid) = self.get(slot).filter(|(_, solid)| admits(solid.collider))?;
                let touch = sweep.meet(&solid).filter(|touch| touch.distance < best)?;
                nearest.replace(Some(Hit::new(Holder::Static(id), solid.collider, touch)));
                Some(touch.distance)
            },
        );
        nearest.into_inner()
    }
}

impl<T> Cx<'_, T> {
    /// Adds a collider to this world's level, at its offset. Queries see it at once.
    ///
    /// The level is not networked. Build it in the game's `#[on(spawn)]` hook, with a `Cx`, which
    /// runs on the server and on every client.
    pub fn add_static(&mut self, collider: Collider) -> StaticId {
        let level = resource_or_default::<Arc<Level>>(self.world);
        let id = Arc::make_mut(level).insert(collider.clone());
        if let Some(simulation) = self.resource_mut::<Simulation>()
            && let Some(solid) = collider.solid(&Pose::IDENTITY)
        {
            simulation.dynamics.add_static(id, solid);
        }
        id
    }

    /// Takes a collider out of this world's level. Returns whether it was there.
    pub fn remove_static(&mut self, id: StaticId) -> bool {
        if let Some(simulation) = self.resource_mut::<Simulation>() {
            simulation.dynamics.remove_static(id);
        }
        (self.resource_mut::<Arc<Level>>()).is_some_and(|level| Arc::make_mut(level).remove(id))
    }
}
