//! The colliders that a query sees: those of a world as it is, or as a player saw it.

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
};

use rapier3d::math::Pose;

use super::{Collider, collider::Solid, declare::collider_methods, level::Level};
use crate::world::{AnyId, Past, World};

/// What a [`Past`] keeps for its queries.
#[derive(Clone)]
pub(crate) struct PastScene {
    level: Option<Arc<Level>>,
    /// The entities whose layer is switched off.
    off: Arc<BTreeSet<AnyId>>,
    /// The caller's rig, which its player drew where it is now and not where it was.
    rig: Vec<AnyId>,
    /// Each collider with its entity's pose, gathered by the first query that needs them.
    entities: OnceLock<Vec<(AnyId, Pose, Collider)>>,
}

impl PastScene {
    pub(crate) fn new(world: &World, caller: AnyId) -> Self {
        Self {
            rig: world.rigs.members(world.rigs.root(caller)).collect(),
            level: Level::of(world).cloned(),
            off: world.layers.off.clone(),
            entities: OnceLock::new(),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) enum Scene<'a> {
    Present(&'a World),
    Past(&'a Past),
}

impl<'a> Scene<'a> {
    pub(super) fn level(self) -> Option<&'a Level> {
        match self {
            Self::Present(world) => Level::of(world).map(Arc::as_ref),
            Self::Past(past) => past.scene.level.as_deref(),
        }
    }

    /// Visits the colliders of the entities in their tables, each with its entity's pose.
    pub(super) fn each_in_world(world: &World, visit: &mut dyn FnMut(AnyId, &Pose, Collider)) {
        for method in world.blueprint.kinds.iter().flat_map(collider_methods) {
            method.each_in_world(world, &mut |id, origin, collider| {
                if !world.layers.off.contains(&id) {
                    visit(id, origin, collider);
                }
            });
        }
    }

    /// Visits the colliders that it `admits`, of every entity but the calling one.
    pub(super) fn each_of_entities(
        self,
        admits: impl Fn(AnyId, &Collider) -> bool,
        mut visit: impl FnMut(AnyId, Solid<'_>),
    ) {
        let mut place = |id, origin: &Pose, collider: &Collider| {
            if admits(id, collider)
                && let Some(solid) = collider.solid(origin)
            {
                visit(id, solid);
            }
        };
        match self {
            // An entity is out of its table while its handler runs, which leaves the caller out.
            Self::Present(world) => Self::each_in_world(world, &mut |id, origin, collider| {
                place(id, origin, &collider)
            }),
            Self::Past(past) => {
                for (id, origin, collider) in past.scene.entities.get_or_init(|| gather(past)) {
                    place(*id, origin, collider);
                }
            }
        }
    }
}

fn gather(past: &Past) -> Vec<(AnyId, Pose, Collider)> {
    let mut gathered = Vec::new();
    for method in past.blueprint.kinds.iter().flat_map(collider_methods) {
        method.each_in_past(past, &mut |id, origin, collider| {
            if !past.scene.rig.contains(&id) && !past.scene.off.contains(&id) {
                gathered.push((id, *origin, collider));
            }
        });
    }
    gathered
}
