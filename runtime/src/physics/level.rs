//! The colliders of a world that belong to no entity and never move.

use std::{cell::RefCell, sync::Arc};

use rapier3d::{geometry::Aabb, math::Pose, parry::partitioning::Bvh};

use super::{
    Collider, Hit, Physics, cast::Sweep, collider::Solid, hit::Holder, simulation::mark_stale,
};
use crate::{
    levels::{LayerLoad, Reach},
    protocol::AnyId,
    world::{Cx, World},
};

/// A collider of one world's level, from [`Cx::add_static`].
///
/// Once the collider is removed, the id names nothing. Two worlds that add and remove in the same
/// order give out the same ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StaticId {
    serial: u64,
    slot: u32,
}

impl StaticId {
    /// One that names nothing.
    pub(super) const GONE: Self = Self { serial: 0, slot: 0 };
}

/// What put a piece into the level, which says whether and when clients have it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    /// `add_static`, which each world calls for itself.
    Game,
    SharedLayer,
    ServerOnlyLayer,
}

impl Source {
    pub(super) const ALL: &[Self] = &[Self::Game, Self::SharedLayer, Self::ServerOnlyLayer];
}

#[derive(Clone, Debug)]
struct Piece {
    id: StaticId,
    source: Source,
    collider: Collider,
    is_on: bool,
}

/// A slot map of static colliders, under a bounding volume hierarchy.
#[derive(Clone, Debug, Default)]
pub(super) struct Level {
    slots: Vec<Option<Piece>>,
    vacant: Vec<u32>,
    added: u64,
    /// Its leaves are slots.
    tree: Bvh,
}

impl Level {
    pub(super) fn of(world: &World) -> &Arc<Self> {
        &world.state::<Physics>().level
    }

    /// Adds a piece that is switched off.
    fn insert(&mut self, collider: Collider, source: Source) -> StaticId {
        let slot = self.vacant.pop().unwrap_or_else(|| {
            self.slots.push(None);
            self.slots.len() as u32 - 1
        });
        self.added += 1;
        let id = StaticId {
            serial: self.added,
            slot,
        };
        self.slots[slot as usize] = Some(Piece {
            id,
            source,
            collider,
            is_on: false,
        });
        id
    }

    /// Returns whether that changed anything.
    fn switch(&mut self, id: StaticId, is_on: bool) -> bool {
        let piece = match self.slots.get_mut(id.slot as usize) {
            Some(Some(piece)) if piece.id == id && piece.is_on != is_on => piece,
            _ => return false,
        };
        piece.is_on = is_on;
        match piece.collider.solid(&Pose::IDENTITY) {
            Some(solid) if is_on => self.tree.insert(solid.bounds(), id.slot),
            Some(_) => self.tree.remove(id.slot),
            None => {}
        }
        true
    }

    /// Removes a piece that is switched off.
    fn remove(&mut self, id: StaticId) -> bool {
        let slot = self.slots.get_mut(id.slot as usize);
        let removed = slot.and_then(|slot| slot.take_if(|piece| piece.id == id));
        if removed.is_some() {
            self.vacant.push(id.slot);
        }
        removed.is_some()
    }

    /// The piece in a slot, if it is switched on and from one of these `sources`.
    fn get(&self, sources: &[Source], slot: u32) -> Option<(StaticId, Solid<'_>)> {
        let piece = self.slots[slot as usize].as_ref();
        let piece = piece.filter(|it| it.is_on && sources.contains(&it.source))?;
        Some((piece.id, piece.collider.solid(&Pose::IDENTITY)?))
    }

    pub(super) fn is_server_only(&self, id: StaticId) -> bool {
        (self.get(&[Source::ServerOnlyLayer], id.slot)).is_some_and(|it| it.0 == id)
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (StaticId, Solid<'_>)> {
        (0..self.slots.len() as u32).filter_map(|slot| self.get(Source::ALL, slot))
    }

    /// The colliders from these `sources` whose bounds meet `region`.
    pub(super) fn near<'a>(
        &'a self,
        sources: &'a [Source],
        region: &'a Aabb,
    ) -> impl Iterator<Item = (StaticId, Solid<'a>)> {
        (self.tree.intersect_aabb(region)).filter_map(|slot| self.get(sources, slot))
    }

    /// The first of the colliders from these `sources` that `admits` accepts in the way of `sweep`.
    pub(super) fn cast(
        &self,
        sources: &[Source],
        sweep: &Sweep<'_>,
        admits: impl Fn(&Collider) -> bool,
    ) -> Option<Hit> {
        let nearest = RefCell::new(None);
        // The tree looks only for what is nearer than the cost that it is given.
        self.tree.find_best(
            sweep.reach.next_up(),
            |node, _| sweep.entry(&node.aabb()).unwrap_or(f32::MAX),
            |slot, best| {
                let piece = self.get(sources, slot);
                let (id, solid) = piece.filter(|(_, solid)| admits(solid.collider))?;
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
        let id = level_mut(self.world).insert(collider, Source::Game);
        switch(self.world, id, true);
        id
    }

    /// Adds a collider to the level as part of the layer that is being loaded, moved by its offset.
    /// It is switched off and unloaded with the layer.
    pub fn place_static(&mut self, layer: &LayerLoad, collider: Collider) -> StaticId {
        let source = match layer.reach {
            Reach::Server => Source::ServerOnlyLayer,
            Reach::Everywhere | Reach::Clients | Reach::Local => Source::SharedLayer,
        };
        let id = level_mut(self.world).insert(collider.moved_by(layer.offset), source);
        switch(self.world, id, layer.is_on);
        let Physics { pieces, .. } = self.world.state_mut();
        pieces.entry(layer.number).or_default().push(id);
        id
    }

    /// Takes a collider out of this world's level. Returns whether it was there.
    pub fn remove_static(&mut self, id: StaticId) -> bool {
        remove(self.world, id)
    }
}

pub(super) fn unload_layer(world: &mut World, number: u32) {
    let Physics { pieces, .. } = world.state_mut();
    for id in pieces.remove(&number).unwrap_or_default() {
        remove(world, id);
    }
}

/// Follows the switch of the layer at this position among those loaded.
pub(super) fn switch_layer(world: &mut World, index: usize) {
    let loaded = &world.levels().loaded[index];
    let (number, is_on) = (loaded.number, loaded.layer.is_on);
    let entities = loaded.placed.iter().flat_map(|&id| world.rigs.members(id));
    for id in entities.collect::<Vec<AnyId>>() {
        mark_stale(world, id);
    }
    let Physics { pieces, .. } = world.state_mut();
    for id in pieces.get(&number).cloned().unwrap_or_default() {
        switch(world, id, is_on);
    }
}

fn level_mut(world: &mut World) -> &mut Level {
    Arc::make_mut(&mut world.state_mut::<Physics>().level)
}

fn remove(world: &mut World, id: StaticId) -> bool {
    switch(world, id, false);
    level_mut(world).remove(id)
}

/// Puts a piece into the queries and the simulation, or takes it out of them.
fn switch(world: &mut World, id: StaticId, is_on: bool) {
    // A client's simulation takes what is near on each tick.
    let is_server = world.is_server();
    let Physics {
        level, simulation, ..
    } = world.state_mut();
    if Arc::make_mut(level).switch(id, is_on)
        && let Some(simulation) = simulation.as_mut().filter(|_| is_server)
    {
        match level.get(Source::ALL, id.slot) {
            Some((_, solid)) => {
                simulation.dynamics.wake_around(solid);
                simulation.dynamics.add_static(id, solid);
            }
            None => simulation.dynamics.remove_static(id),
        }
    }
}
