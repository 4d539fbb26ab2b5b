//! Trees over the entities' colliders, so that a query tests only those that it comes near.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, PoisonError},
};

use glam::Vec3;
use rapier3d::{
    geometry::Aabb,
    parry::{
        bounding_volume::BoundingVolume,
        partitioning::{Bvh, BvhBuildStrategy},
    },
};

use super::{Physics, checked_pose, declare::collider_methods};
use crate::{
    clock::Tick,
    prediction::Past,
    protocol::AnyId,
    world::{SlotIndex, World},
};

/// Whether anything within these bounds may matter to a query.
pub(super) type Region<'a> = &'a dyn Fn(&Aabb) -> bool;

/// The entities as they are now. It is brought up to date by the query that needs it.
#[derive(Default)]
pub(super) struct BroadPhase(Mutex<Vec<KindTree>>);

#[derive(Default)]
struct KindTree {
    kind: u16,
    /// Its leaves are slots.
    tree: Bvh,
    /// How far the table's journal has been read, once it has been built.
    place: Option<u64>,
    /// The leaves that have moved since then. Each leaves it a little looser.
    moves: usize,
}

pub(super) fn install(world: &mut World) {
    let (code, mut trees) = (world.code.clone(), Vec::new());
    for (kind, _) in (0..)
        .zip(&code.vtables)
        .filter(|it| collider_methods(&**it.1).next().is_some())
    {
        world.table_mut(kind).journal = Some(Default::default());
        trees.push(KindTree {
            kind,
            ..KindTree::default()
        });
    }
    world.state_mut::<Physics>().broad_phase = BroadPhase(Mutex::new(trees));
}

/// The entities whose colliders may be in a region, by kind and slot.
pub(super) fn near(world: &World, region: Region<'_>) -> Vec<AnyId> {
    let trees = world.state::<Physics>().broad_phase.0.lock();
    let mut found = Vec::new();
    for tree in trees.unwrap_or_else(PoisonError::into_inner).iter_mut() {
        tree.refresh(world);
        let mut slots = Vec::from_iter(tree.tree.leaves(|node| region(&node.aabb())));
        slots.sort_unstable();
        let slots = slots
            .into_iter()
            .map(|it| &world.table(tree.kind).slots[it as usize]);
        found.extend(slots.filter(|it| it.is_visible()).map(|it| it.id));
    }
    found
}

impl KindTree {
    fn refresh(&mut self, world: &World) {
        let table = world.table(self.kind);
        let Some(journal) = &table.journal else {
            return;
        };
        // A panic in the game's method leaves it to be built again.
        let changed = self.place.take().and_then(|it| journal.since(it));
        match changed.filter(|it| self.moves + it.len() <= table.slots.len()) {
            Some(changed) => {
                self.moves += changed.len();
                for &slot in changed {
                    match bounds_of(world, self.kind, slot as SlotIndex) {
                        Some(bounds) => self.tree.insert(bounds, slot),
                        None => self.tree.remove(slot),
                    }
                }
            }
            None => {
                let leaves = table
                    .live()
                    .filter_map(|(slot, _)| Some((slot, bounds_of(world, self.kind, slot)?)));
                (self.tree, self.moves) = (tree_of(leaves.collect()), 0);
            }
        }
        self.place = Some(journal.end());
    }
}

fn tree_of(leaves: Vec<(usize, Aabb)>) -> Bvh {
    if leaves.len() > 2 {
        return Bvh::from_iter(BvhBuildStrategy::Binned, leaves);
    }
    // That takes one or two leaves to be numbered from 0.
    let mut tree = Bvh::new();
    (leaves.into_iter()).for_each(|(slot, bounds)| tree.insert(bounds, slot as u32));
    tree
}

/// What holds all of an entity's colliders. `None` if it has none, or is running.
pub(super) fn bounds_of(world: &World, kind: u16, slot: SlotIndex) -> Option<Aabb> {
    let (vtable, table) = (world.code.vtable(kind), world.table(kind));
    let (entity, pose) = (
        vtable.value(table, slot, 0)?,
        checked_pose(vtable.pose(table, slot)?)?,
    );
    let mut bounds = None;
    for method in collider_methods(vtable) {
        method.call(world, entity, &mut |collider| {
            collider
                .solid(&pose)
                .inspect(|it| grow(&mut bounds, it.bounds()));
        });
    }
    bounds
}

fn grow(bounds: &mut Option<Aabb>, other: Aabb) {
    bounds.get_or_insert(other).merge(&other);
}

/// The entities of a kind from one send to the next, which every rewind to that span shares.
struct PastTree {
    ids: Vec<AnyId>,
    tree: Bvh,
}

/// By the ticks of their first send and of the last that they knew, and by kind.
type Spans = BTreeMap<([Tick; 2], u16), Arc<PastTree>>;

#[derive(Clone, Default)]
pub(super) struct PastTrees {
    last_send: Tick,
    spans: Arc<Mutex<Spans>>,
}

pub(super) fn handle_send(world: &mut World) {
    let (now, interval) = (world.tick, world.registry.send_interval);
    let limit = world.rewind_limit();
    let trees = &mut world.state_mut::<Physics>().past_trees;
    trees.last_send = now;
    let mut spans = trees.spans.lock().unwrap_or_else(PoisonError::into_inner);
    spans.retain(|&([start, end], _), _| end == start + interval && end.position() >= limit);
}

impl PastTrees {
    /// The entities of a kind that may have been in a region. `None` if each must be looked at.
    pub(super) fn near(&self, past: &Past, kind: u16, region: Region<'_>) -> Option<Vec<AnyId>> {
        let (start, ends) = past.span_of(kind)?;
        let end = self.last_send.min(start + past.code.registry.send_interval);
        let mut spans = self.spans.lock().unwrap_or_else(PoisonError::into_inner);
        let span = spans
            .entry(([start, end], kind))
            .or_insert_with(|| Arc::new(PastTree::new(kind, ends)));
        let leaves = span.tree.leaves(|node| region(&node.aabb()));
        let mut found = Vec::from_iter(leaves.map(|it| span.ids[it as usize]));
        found.sort_unstable();
        Some(found)
    }
}

impl PastTree {
    /// An entity may turn any way between the `ends`, so each collider counts as a ball about its origin.
    fn new(kind: u16, ends: impl Iterator<Item = Past>) -> Self {
        let mut reaches = BTreeMap::<AnyId, (Option<Aabb>, f32)>::new();
        for past in ends {
            for method in collider_methods(past.code.vtable(kind)) {
                method.each_in_past(&past, &mut |id, origin, collider| {
                    let Some(bounds) = collider.solid(origin).map(|it| it.bounds()) else {
                        return;
                    };
                    let ((path, radius), at) = (reaches.entry(id).or_default(), origin.translation);
                    grow(path, Aabb::new(at, at));
                    *radius =
                        radius.max(bounds.center().distance(at) + bounds.half_extents().length());
                });
            }
        }
        // The game's own blending need not go in a line.
        let swept = |(path, radius): &(Option<Aabb>, f32)| {
            let path = path.unwrap_or(Aabb::new(Vec3::ZERO, Vec3::ZERO));
            path.loosened(radius + path.extents().length())
        };
        Self {
            tree: Bvh::from_iter(
                BvhBuildStrategy::Binned,
                reaches.values().map(swept).enumerate(),
            ),
            ids: reaches.into_keys().collect(),
        }
    }
}
