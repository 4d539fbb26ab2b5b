//! Rays, shape casts and overlaps, and their filters.

use std::{collections::BTreeSet, fmt};

use glam::Vec3;
use rapier3d::{math::Pose, parry::bounding_volume::BoundingVolume};

use super::{
    Collider, Hit,
    broad_phase::Region,
    cast::{Sweep, overlap},
    collider::Solid,
    hit::Holder,
    is_in_range,
    scene::Scene,
};
use crate::{prediction::Past, protocol::AnyId, world::World};

/// A filter, and the queries that use it. [`World::query`] and [`Past::query`] start one.
///
/// It starts by seeing the level and every entity but the calling one. For a cast with no limit,
/// pass `f32::INFINITY` or `f32::MAX` as its distance. NaN, a position beyond
/// [`MAX_MAGNITUDE`](super::MAX_MAGNITUDE), and a direction or a distance of zero, find nothing.
///
/// ```
/// # use tickwire::{AnyId, World, glam::Vec3};
/// fn is_clear(world: &World, friend: AnyId, from: Vec3, to: Vec3) -> bool {
///     let query = world.query().skip([friend]).except_layers(["glass"]);
///     query.raycast(from, to - from, from.distance(to)).is_none()
/// }
/// ```
#[derive(Clone)]
#[must_use]
pub struct Query<'a> {
    scene: Scene<'a>,
    sees_entities: bool,
    skipped: Vec<AnyId>,
    only: Option<Vec<&'a str>>,
    except: Vec<&'a str>,
}

impl<'a> Query<'a> {
    fn new(scene: Scene<'a>) -> Self {
        Self {
            scene,
            sees_entities: true,
            skipped: Vec::new(),
            only: None,
            except: Vec::new(),
        }
    }

    /// Leaves these entities out.
    pub fn skip(mut self, ids: impl IntoIterator<Item = impl Into<AnyId>>) -> Self {
        self.skipped.extend(ids.into_iter().map(Into::into));
        self
    }

    /// Leaves every entity out. The answer is then the same on the server and on its clients, as
    /// a predicted step needs.
    pub fn only_level(mut self) -> Self {
        self.sees_entities = false;
        self
    }

    /// Sees only colliders on these layers, and on those of earlier calls. Only then does it see sensors.
    pub fn only_layers(mut self, layers: impl IntoIterator<Item = &'a str>) -> Self {
        self.only.get_or_insert_default().extend(layers);
        self
    }

    /// Leaves out the colliders on these layers.
    pub fn except_layers(mut self, layers: impl IntoIterator<Item = &'a str>) -> Self {
        self.except.extend(layers);
        self
    }

    /// The first collider along a ray. `direction` need not be a unit vector.
    pub fn raycast(&self, origin: Vec3, direction: Vec3, max_distance: f32) -> Option<Hit> {
        self.cast(Sweep::ray(origin, direction, max_distance)?)
    }

    /// The first collider that `shape` touches as it moves from `origin` along a line.
    pub fn shape_cast(
        &self,
        shape: &Collider,
        origin: Vec3,
        direction: Vec3,
        max_distance: f32,
    ) -> Option<Hit> {
        self.cast(Sweep::shape(shape, origin, direction, max_distance)?)
    }

    /// All that `shape` overlaps at `position`, nearest first. An entity is listed once, with the
    /// nearest of its colliders.
    pub fn overlap(&self, shape: &Collider, position: Vec3) -> Vec<Hit> {
        let shape = shape.solid(&Pose::from_translation(position));
        let Some(shape) = shape.filter(|_| is_in_range(position)) else {
            return Vec::new();
        };
        let region = shape.bounds();
        let mut hits = Vec::new();
        let mut test = |holder, solid: Solid<'_>| {
            hits.extend(overlap(&shape, &solid).map(|at| Hit::new(holder, solid.collider, at)));
        };
        (self.scene.levels())
            .flat_map(|(level, sources)| level.near(sources, &region))
            .filter(|(_, solid)| self.admits(solid.collider))
            .for_each(|(id, solid)| test(Holder::Static(id), solid));
        self.each_of_entities(&|it| it.intersects(&region), |id, solid| {
            if solid.bounds().intersects(&region) {
                test(Holder::Entity(id), solid);
            }
        });
        hits.sort_by(|a, b| (a.distance.total_cmp(&b.distance)).then(a.holder.cmp(&b.holder)));
        let mut listed = BTreeSet::new();
        hits.retain(|hit| listed.insert(hit.holder));
        hits
    }

    fn cast(&self, mut sweep: Sweep<'_>) -> Option<Hit> {
        let mut nearest = (self.scene.levels())
            .filter_map(|(level, sources)| level.cast(sources, &sweep, |it| self.admits(it)))
            .min_by(|a, b| a.distance.total_cmp(&b.distance));
        sweep.reach = sweep
            .reach
            .min(nearest.as_ref().map_or(f32::INFINITY, |hit| hit.distance));
        let whole = sweep;
        self.each_of_entities(&|it| whole.entry(it).is_some(), |id, solid| {
            let limit = nearest.as_ref().map_or(f32::INFINITY, |hit| hit.distance);
            sweep.reach = sweep.reach.min(limit);
            if let Some(touch) = sweep.meet(&solid).filter(|touch| touch.distance < limit) {
                nearest = Some(Hit::new(Holder::Entity(id), solid.collider, touch));
            }
        });
        nearest
    }

    fn each_of_entities(&self, region: Region<'_>, visit: impl FnMut(AnyId, Solid<'_>)) {
        if self.sees_entities {
            let admits = |id, it: &Collider| !self.skipped.contains(&id) && self.admits(it);
            self.scene.each_of_entities(region, admits, visit);
        }
    }

    fn admits(&self, collider: &Collider) -> bool {
        let layer = &*collider.layer;
        self.only
            .as_ref()
            .map_or(!collider.is_sensor, |only| only.contains(&layer))
            && !self.except.contains(&layer)
    }
}

impl fmt::Debug for Query<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Query")
            .field("sees_entities", &self.sees_entities)
            .field("skipped", &self.skipped)
            .field("only", &self.only)
            .field("except", &self.except)
            .finish_non_exhaustive()
    }
}

impl World {
    /// Starts a query of this world as it is now. On a client, that is what is drawn.
    ///
    /// Like [`iter`](Self::iter), it leaves out entities whose handlers are running. So a query
    /// through a context never hits the calling entity.
    pub fn query(&self) -> Query<'_> {
        Query::new(Scene::Present(self))
    }
}

impl Past {
    /// Starts a query of the level and the entities as the player saw them, without the calling
    /// one and its rig. Those whose position the player predicts or writes are where they are now.
    pub fn query(&self) -> Query<'_> {
        Query::new(Scene::Past(self))
    }
}

/// The queries that need no filter.
macro_rules! unfiltered_queries {
    ($scene:ident) => {
        impl $scene {
            /// The first collider along a ray: [`Query::raycast`] on [`query`](Self::query).
            pub fn raycast(&self, origin: Vec3, direction: Vec3, max_distance: f32) -> Option<Hit> {
                self.query().raycast(origin, direction, max_distance)
            }

            /// The first collider in a moving shape's way: [`Query::shape_cast`] on
            /// [`query`](Self::query).
            pub fn shape_cast(
                &self,
                shape: &Collider,
                origin: Vec3,
                direction: Vec3,
                max_distance: f32,
            ) -> Option<Hit> {
                (self.query()).shape_cast(shape, origin, direction, max_distance)
            }

            /// All that a shape overlaps: [`Query::overlap`] on [`query`](Self::query).
            pub fn overlap(&self, shape: &Collider, position: Vec3) -> Vec<Hit> {
                self.query().overlap(shape, position)
            }
        }
    };
}

unfiltered_queries!(World);
unfiltered_queries!(Past);
