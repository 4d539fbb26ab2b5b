//! The colliders that a query sees: those of a world as it is, or as a player saw it.

use std::{
    collections::BTreeSet,
    sync::{Arc, OnceLock},
};

use rapier3d::math::Pose;

use super::{
    Collider, Physics,
    broad_phase::{self, PastTrees, Region},
    checked_pose,
    collider::Solid,
    declare::{Description, collider_methods},
    level::{Level, Source},
};
use crate::{
    clock::Tick,
    prediction::{Ahead, Past, ViewTimestamp},
    protocol::{AnyId, PeerId},
    world::{QueryPanics, World},
};

/// A collider with its entity, and that entity's pose.
pub(super) type Placed = (AnyId, Pose, Collider);

/// What a [`Past`] keeps for its queries.
pub(super) struct PastScene {
    /// The level as it is, and the pieces of it that the player had.
    level: Arc<Level>,
    sources: &'static [Source],
    /// The level as the player had it, if a layer has changed since.
    earlier_level: Option<Arc<Level>>,
    /// The entities whose layer was switched off.
    off: Arc<BTreeSet<AnyId>>,
    /// The entities that the player did not draw in their view: the caller's rig, which is left out;
    /// their own, whose colliders follow; and the members of their set.
    ahead: BTreeSet<AnyId>,
    colliders_ahead: Vec<Placed>,
    /// Each with its present pose, unless it is gliding.
    members: Vec<(AnyId, Option<Pose>)>,
    trees: PastTrees,
    /// Those of the types that the trees cannot hold, gathered by the first query that needs them.
    entities: OnceLock<Vec<Placed>>,
    pub(super) panics: QueryPanics,
}

impl PastScene {
    pub(super) fn of(past: &Past) -> &Self {
        let scene = past.scene.as_deref().and_then(|it| it.downcast_ref());
        scene.expect("physics captures a scene for every rewind")
    }

    pub(super) fn new(world: &World, caller: AnyId, stamp: &ViewTimestamp) -> Self {
        let view = Tick::reached_at(stamp.view.max(world.rewind_limit()));
        let earlier = stamp.viewer.and(world.state::<Physics>().history.at(view));
        let mut scene = Self {
            level: Level::of(world).clone(),
            sources: match (stamp.viewer, earlier) {
                (None, _) => Source::ALL,
                (Some(_), None) => &[Source::Game, Source::SharedLayer],
                (Some(_), Some(_)) => &[Source::Game],
            },
            earlier_level: earlier.map(|it| it.level.clone()),
            off: earlier.map_or(&world.levels().off, |it| &it.off).clone(),
            ahead: world.rigs.members(world.rigs.root(caller)).collect(),
            colliders_ahead: Vec::new(),
            members: Vec::new(),
            trees: world.state::<Physics>().past_trees.clone(),
            entities: OnceLock::new(),
            panics: world.panics.queries.clone(),
        };
        for id in (stamp.viewer.into_iter()).flat_map(|viewer| moved_by(world, viewer)) {
            if scene.ahead.insert(id)
                && let Some(entity) = Description::find(world, id)
                && let Some(pose) = checked_pose(entity.pose)
            {
                let colliders = entity.colliders.into_iter();
                (scene.colliders_ahead).extend(colliders.map(|it| (id, pose, it)));
            }
        }
        let ahead = stamp.viewer.and_then(|it| world.peer_state::<Ahead>(it));
        for (id, share) in ahead
            .iter()
            .flat_map(|it| it.shares(stamp.view, world.tick))
        {
            if !world.levels().off.contains(&id) && scene.ahead.insert(id) {
                let pose = world.pose_of(id).filter(|_| share == 1.0);
                scene.members.push((id, pose.and_then(checked_pose)));
            }
        }
        scene
    }
}

/// The entities with colliders whose position a player predicts or writes.
fn moved_by(world: &World, player: PeerId) -> impl Iterator<Item = AnyId> {
    let registry = &world.registry;
    let kinds = (registry.kinds.iter().zip(&registry.protocol.entities)).zip(0..);
    let moved = kinds.filter(|&((kind, declared), number)| {
        let mut fields = declared.fields.iter();
        kind.view(true).has_local
            && fields.any(|it| it.is_position && (it.predicted.is_some() || it.is_owner_written))
            && collider_methods(world.code.vtable(number)).next().is_some()
    });
    let tables = moved.map(|(_, number)| world.table(number));
    tables.flat_map(move |table| table.owned_by(player).map(|slot| table.slots[slot].id))
}

#[derive(Clone, Copy)]
pub(super) enum Scene<'a> {
    Present(&'a World),
    Past(&'a Past),
}

impl<'a> Scene<'a> {
    /// The levels to search, each with the sources of its pieces that count.
    pub(super) fn levels(self) -> impl Iterator<Item = (&'a Level, &'static [Source])> {
        let (level, sources, earlier) = match self {
            Self::Present(world) => (Level::of(world), Source::ALL, None),
            Self::Past(past) => {
                let scene = PastScene::of(past);
                (&scene.level, scene.sources, scene.earlier_level.as_deref())
            }
        };
        let earlier = earlier.map(|level| (level, &[Source::SharedLayer][..]));
        std::iter::once((&**level, sources)).chain(earlier)
    }

    /// Visits the colliders of the entities in their tables, each with its entity's pose.
    pub(super) fn each_in_world(world: &World, visit: &mut dyn FnMut(AnyId, &Pose, Collider)) {
        let off = &world.levels().off;
        let kinds = world.code.vtables.iter();
        for method in kinds.flat_map(|it| collider_methods(&**it)) {
            method.each_in_world(world, &mut |id, origin, collider| {
                if !off.contains(&id) {
                    visit(id, origin, collider);
                }
            });
        }
    }

    /// Visits the colliders that it `admits` and that may be in a `region`, of every entity but the calling one.
    pub(super) fn each_of_entities(
        self,
        region: Region<'_>,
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
            Self::Present(world) => {
                for id in broad_phase::near(world, region) {
                    if let Some(entity) = Description::find(world, id)
                        && let Some(origin) = checked_pose(entity.pose)
                    {
                        (entity.colliders.iter()).for_each(|it| place(id, &origin, it));
                    }
                }
            }
            Self::Past(past) => {
                let scene = PastScene::of(past);
                for (id, origin, collider) in scene.entities.get_or_init(|| gather(past)) {
                    place(*id, origin, collider);
                }
                for (kind, vtable) in (0..).zip(&past.code.vtables) {
                    for method in collider_methods(&**vtable) {
                        let near = scene.trees.near(past, kind, region).into_iter().flatten();
                        for id in near.filter(|&id| scene.is_behind(id)) {
                            method.one_in_past(past, id, &mut |id, origin, it| {
                                place(id, origin, &it)
                            });
                        }
                    }
                }
            }
        }
    }
}

impl PastScene {
    /// Whether the player drew an entity where it was.
    fn is_behind(&self, id: AnyId) -> bool {
        !self.ahead.contains(&id) && !self.off.contains(&id)
    }
}

fn gather(past: &Past) -> Vec<Placed> {
    let scene = PastScene::of(past);
    let mut gathered = scene.colliders_ahead.clone();
    for &(id, present) in &scene.members {
        for method in collider_methods(past.code.vtable(id.kind)) {
            method.one_in_past(past, id, &mut |id, origin, collider| {
                gathered.push((id, present.unwrap_or(*origin), collider));
            });
        }
    }
    let kinds = (0..)
        .zip(&past.code.vtables)
        .filter(|it| past.span_of(it.0).is_none());
    for method in kinds.flat_map(|it| collider_methods(&**it.1)) {
        method.each_in_past(past, &mut |id, origin, collider| {
            if scene.is_behind(id) {
                gathered.push((id, *origin, collider));
            }
        });
    }
    gathered
}
