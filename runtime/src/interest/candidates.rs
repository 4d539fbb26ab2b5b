//! The roots and tombstones that can be hidden, and where each is.

use std::{collections::BTreeMap, ops::Index};

use glam::Vec3;

use super::grid::Grid;
use crate::{
    protocol::AnyId,
    world::{Presence, SlotIndex, World},
};

/// The position of a candidate among all of them.
pub(super) type Handle = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Nature {
    Plain,
    /// Its struct has a `visible_if`.
    Conditional,
    /// It is in a server-only layer.
    Secret,
    Tombstone,
    Vacant,
}

/// A root or a tombstone that the rules of interest may hide.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub(super) id: AnyId,
    pub(super) nature: Nature,
    pub(super) has_position: bool,
}

impl Candidate {
    /// Whether it is an entity that the rules judge.
    pub(super) fn is_live(&self) -> bool {
        matches!(self.nature, Nature::Plain | Nature::Conditional)
    }
}

/// All that the radius needs to know of a candidate, in little memory.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Spot {
    pub(super) position: Vec3,
    /// For a [plain](Nature::Plain) one with a position, a number that tells it from the others that have
    /// lately had its handle. Else zero.
    pub(super) serial: u32,
}

/// Every [`Candidate`], with a uniform grid for finding those near a viewpoint.
#[derive(Debug, Default)]
pub(super) struct Candidates {
    candidates: Vec<Candidate>,
    spots: Vec<Spot>,
    last_serial: u32,
    vacant: Vec<Handle>,
    /// By kind and slot. It is empty until the first tracking.
    handles: Vec<Vec<Option<u32>>>,
    tombstones: BTreeMap<AnyId, Handle>,
    grid: Grid,
    live_count: usize,
    version: u64,
}

impl Candidates {
    pub(super) fn capacity(&self) -> usize {
        self.candidates.len()
    }

    pub(super) fn live_count(&self) -> usize {
        self.live_count
    }

    /// Changes whenever a candidate may have.
    pub(super) fn version(&self) -> u64 {
        self.version
    }

    pub(super) fn find(&self, id: AnyId) -> Option<Handle> {
        let handle = self.at(id.kind, id.index as usize);
        let handle = handle.filter(|&handle| self.candidates[handle].id == id);
        handle.or_else(|| self.tombstones.get(&id).copied())
    }

    #[inline]
    pub(super) fn holds(&self, handle: Handle, id: AnyId) -> bool {
        self.candidates[handle].id == id && self.candidates[handle].nature != Nature::Vacant
    }

    /// By handle.
    pub(super) fn spots(&self) -> &[Spot] {
        &self.spots
    }

    /// As [`Grid::near`].
    #[inline]
    pub(super) fn near(
        &self,
        from: Option<Vec3>,
        is_wanted: impl Fn(Handle) -> bool,
        visit: &mut dyn FnMut(Handle, Vec3),
    ) {
        self.grid.near(from, is_wanted, visit);
    }

    /// Where a candidate is, if it has a position and the rules judge it.
    #[inline]
    pub(super) fn position(&self, handle: Handle) -> Option<Vec3> {
        let candidate = &self.candidates[handle];
        let is_filtered = candidate.is_live() || candidate.nature == Nature::Tombstone;
        (candidate.has_position && is_filtered).then(|| self.spots[handle].position)
    }

    /// Follows the entities that the game has touched or, the first time, all of them.
    pub(super) fn track(&mut self, world: &World) {
        self.grid.set_radius(world.interest().rules.radius);
        let is_first = self.handles.is_empty();
        self.handles.resize(world.registry.kinds.len(), Vec::new());
        for (kind, info) in (0..).zip(&world.registry.kinds) {
            if info.is_always_relevant && !world.levels().has_secrets_of(kind) {
                continue;
            }
            let table = world.table(kind);
            let follow = |slot| self.follow(world, kind, slot);
            if is_first {
                (0..table.slots.len()).for_each(follow);
            } else {
                table.touched().for_each(follow);
            }
            self.version += u64::from(table.touched().next().is_some());
        }
        if is_first {
            for (&id, tombstone) in &world.levels().tombstones {
                if !world.registry.kind(id.kind).is_always_relevant && self.find(id).is_none() {
                    let handle = self.add(id, Nature::Tombstone, tombstone.position);
                    self.tombstones.insert(id, handle);
                }
            }
        }
    }

    #[inline]
    fn follow(&mut self, world: &World, kind: u16, slot: SlotIndex) {
        let position = world.position_at(kind, slot);
        if let Some(handle) = self.at(kind, slot) {
            if let Some(position) = position.filter(|_| self.candidates[handle].is_live()) {
                self.grid.shift(handle, position);
                self.spots[handle].position = position;
            }
            return;
        }
        let entry = &world.table(kind).slots[slot];
        if entry.presence == Presence::Vacant || world.rigs.parent(entry.id).is_some() {
            return;
        }
        let info = world.registry.kind(kind);
        let nature = match info.is_conditional {
            _ if world.levels().is_secret(entry.id) => Nature::Secret,
            _ if info.is_always_relevant => return,
            true => Nature::Conditional,
            false => Nature::Plain,
        };
        let handle = self.add(entry.id, nature, position);
        let handles = &mut self.handles[usize::from(kind)];
        handles.resize(handles.len().max(slot + 1), None);
        handles[slot] = Some(handle as u32);
    }

    /// Takes away an entity that has despawned, and leaves its tombstone if it has one.
    pub(super) fn handle_despawn(&mut self, world: &World, id: AnyId) {
        let Some(handle) = self.at(id.kind, id.index as usize) else {
            return;
        };
        self.handles[usize::from(id.kind)][id.index as usize] = None;
        self.live_count -= usize::from(self.candidates[handle].is_live());
        self.version += 1;
        self.spots[handle].serial = 0;
        if world.levels().tombstones.contains_key(&id) {
            self.candidates[handle].nature = Nature::Tombstone;
            self.tombstones.insert(id, handle);
        } else {
            self.remove(handle);
        }
    }

    /// Takes away the tombstones of the layers that have been unloaded.
    pub(super) fn clear_tombstones(&mut self, world: &World) {
        let gone =
            (self.tombstones).extract_if(.., |id, _| !world.levels().tombstones.contains_key(id));
        for (_, handle) in gone.collect::<Vec<_>>() {
            self.remove(handle);
            self.version += 1;
        }
    }

    #[inline]
    fn at(&self, kind: u16, slot: SlotIndex) -> Option<Handle> {
        let handle = *self.handles.get(usize::from(kind))?.get(slot)?;
        handle.map(|handle| handle as Handle)
    }

    fn add(&mut self, id: AnyId, nature: Nature, position: Option<Vec3>) -> Handle {
        let candidate = Candidate {
            id,
            nature,
            has_position: position.is_some(),
        };
        let handle = self.vacant.pop().unwrap_or(self.candidates.len());
        self.candidates
            .resize(self.candidates.len().max(handle + 1), candidate);
        self.candidates[handle] = candidate;
        self.spots.resize(self.candidates.len(), Spot::default());
        self.last_serial = self.last_serial % (u32::MAX - 1) + 1;
        self.spots[handle] = Spot {
            position: position.unwrap_or_default(),
            serial: position
                .filter(|_| nature == Nature::Plain)
                .map_or(0, |_| self.last_serial),
        };
        self.live_count += usize::from(candidate.is_live());
        if nature != Nature::Secret {
            self.grid.insert(handle, position);
        }
        handle
    }

    fn remove(&mut self, handle: Handle) {
        if std::mem::replace(&mut self.candidates[handle].nature, Nature::Vacant) != Nature::Secret
        {
            self.grid.remove(handle);
        }
        self.vacant.push(handle);
    }
}

impl Index<Handle> for Candidates {
    type Output = Candidate;

    #[inline]
    fn index(&self, handle: Handle) -> &Candidate {
        &self.candidates[handle]
    }
}
