//! A shape, with its place, its names and its material.

use std::{borrow::Cow, fmt, sync::Arc};

use glam::{Quat, Vec3};
use rapier3d::{
    dynamics::CoefficientCombineRule,
    geometry::{Aabb, ColliderBuilder},
    math::Pose,
    parry::shape::{
        Ball, Capsule, ConvexPolyhedron, Cuboid, Cylinder, Shape, SharedShape, TriMesh,
        TriMeshFlags,
    },
};

use super::{checked_pose, is_in_range, non_negative, positive};

/// The name of a layer or of a part.
pub(super) type Name = Cow<'static, str>;

/// A shape of an entity or of the level, or one to query with.
///
/// It is centred on its origin until [`offset`](Self::offset) moves it. A size beyond
/// [`MAX_MAGNITUDE`](super::MAX_MAGNITUDE) counts as that much. One whose size is not positive, or
/// whose place is NaN or beyond that limit, touches nothing. Clones of a hull or a mesh share its
/// geometry.
///
/// ```
/// use tickwire::{glam::Vec3, physics::Collider};
///
/// let head = Collider::ball(0.2).offset(Vec3::Y * 1.6).layer("players").part("head");
/// ```
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Collider {
    geometry: Geometry,
    offset: Vec3,
    rotation: Quat,
    pub(super) layer: Name,
    pub(super) part: Option<Name>,
    friction: f32,
    restitution: f32,
    pub(super) density: f32,
    pub(super) is_sensor: bool,
}

impl Collider {
    /// A sphere.
    pub fn ball(radius: f32) -> Self {
        Self::new(positive(radius).map(|radius| Geometry::Ball(Ball::new(radius))))
    }

    /// A box with edges of these whole lengths.
    pub fn cuboid(size: Vec3) -> Self {
        let size = size.map(non_negative);
        let is_valid = size.min_element() > 0.0;
        Self::new(is_valid.then(|| Geometry::Cuboid(Cuboid::new(size / 2.0))))
    }

    /// A capsule along Y. `height` is from tip to tip, and counts as at least twice the radius.
    pub fn capsule(radius: f32, height: f32) -> Self {
        let Some((radius, height)) = positive(radius).zip(positive(height)) else {
            return Self::new(None);
        };
        let half_axis = height / 2.0 - radius;
        if half_axis > 0.0 {
            Self::new(Some(Geometry::Capsule(Capsule::new_y(half_axis, radius))))
        } else {
            Self::ball(radius)
        }
    }

    /// A cylinder along Y, of this whole height.
    pub fn cylinder(radius: f32, height: f32) -> Self {
        let size = positive(radius).zip(positive(height));
        Self::new(
            size.map(|(radius, height)| Geometry::Cylinder(Cylinder::new(height / 2.0, radius))),
        )
    }

    /// The smallest convex solid that holds the points. It is slow to make, so make it once.
    ///
    /// `None` if the points enclose no volume, or one is out of range.
    pub fn convex_hull(points: &[Vec3]) -> Option<Self> {
        if points.len() < 4 || !points.iter().copied().all(is_in_range) {
            return None;
        }
        let hull = ConvexPolyhedron::from_convex_hull(points)?;
        let has_volume = hull.mass_properties(1.0).mass() > 0.0;
        has_volume.then(|| Self::new(Some(Geometry::Hull(Arc::new(hull)))))
    }

    /// A surface of two-sided triangles, with no inside. It is slow to make, so make it once.
    ///
    /// `None` if there is no triangle, or a vertex or an index is out of range.
    pub fn mesh(vertices: &[Vec3], triangles: &[[u32; 3]]) -> Option<Self> {
        let exists = |&index: &u32| (index as usize) < vertices.len();
        if !vertices.iter().copied().all(is_in_range) || !triangles.iter().flatten().all(exists) {
            return None;
        }
        let has_area = |triangle: &[u32; 3]| {
            let [a, b, c] = triangle.map(|index| vertices[index as usize]);
            (b - a).cross(c - a).length_squared() > 0.0
        };
        let triangles = triangles.iter().copied().filter(has_area).collect();
        let flags = TriMeshFlags::FIX_INTERNAL_EDGES_TWO_SIDED;
        let mesh = TriMesh::with_flags(vertices.to_vec(), triangles, flags).ok()?;
        Some(Self::new(Some(Geometry::Mesh(Arc::new(mesh)))))
    }

    fn new(geometry: Option<Geometry>) -> Self {
        Self {
            geometry: geometry.unwrap_or(Geometry::Nothing),
            offset: Vec3::ZERO,
            rotation: Quat::IDENTITY,
            layer: Cow::Borrowed("default"),
            part: None,
            friction: 0.5,
            restitution: 0.0,
            density: 1.0,
            is_sensor: false,
        }
    }

    /// Where its centre is: relative to its entity's pose or, in the level, to the world.
    pub fn offset(self, offset: Vec3) -> Self {
        Self { offset, ..self }
    }

    /// How it is turned about its own centre.
    pub fn rotation(self, rotation: Quat) -> Self {
        Self { rotation, ..self }
    }

    /// The layer that queries, characters and collision rules know it by. It starts as `"default"`.
    pub fn layer(mut self, name: impl Into<Cow<'static, str>>) -> Self {
        self.layer = name.into();
        self
    }

    /// A name for [`Hit::part`](super::Hit::part) to report, such as `"head"`.
    pub fn part(mut self, name: impl Into<Cow<'static, str>>) -> Self {
        self.part = Some(name.into());
        self
    }

    /// Its coefficient of friction, 0.5 by default. A contact uses the mean of its two colliders'.
    pub fn friction(mut self, friction: f32) -> Self {
        self.friction = non_negative(friction);
        self
    }

    /// How well it bounces, from 0 (the default) to 1. A contact uses the greater of its two
    /// colliders'.
    pub fn restitution(mut self, restitution: f32) -> Self {
        self.restitution = non_negative(restitution).min(1.0);
        self
    }

    /// Its mass for each unit of volume, 1 by default.
    pub fn density(mut self, density: f32) -> Self {
        self.density = non_negative(density);
        self
    }

    /// Makes it a sensor, which stops nothing and weighs nothing, and only reports [contacts](super::Contact).
    pub fn sensor(self) -> Self {
        Self {
            is_sensor: true,
            ..self.density(0.0)
        }
    }

    pub(super) fn moved_by(self, distance: Vec3) -> Self {
        let offset = self.offset + distance;
        self.offset(offset)
    }

    /// Its shape, and where that is if its origin has the pose `origin`.
    pub(super) fn solid(&self, origin: &Pose) -> Option<Solid<'_>> {
        let shape: &dyn Shape = match &self.geometry {
            Geometry::Nothing => return None,
            Geometry::Ball(ball) => ball,
            Geometry::Cuboid(cuboid) => cuboid,
            Geometry::Capsule(capsule) => capsule,
            Geometry::Cylinder(cylinder) => cylinder,
            Geometry::Hull(hull) => &**hull,
            Geometry::Mesh(mesh) => &**mesh,
        };
        let pose = *origin * checked_pose((self.offset, self.rotation))?;
        Some(Solid {
            collider: self,
            shape,
            pose,
        })
    }

    /// Whether the two differ in nothing but offset and rotation.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let material = |of: &Self| (of.friction, of.restitution, of.density, of.is_sensor);
        self.geometry == other.geometry
            && self.layer == other.layer
            && material(self) == material(other)
    }
}

/// A collider that can be touched, in its place.
#[derive(Clone, Copy)]
pub(super) struct Solid<'a> {
    pub(super) collider: &'a Collider,
    pub(super) shape: &'a dyn Shape,
    pub(super) pose: Pose,
}

impl Solid<'_> {
    pub(super) fn bounds(&self) -> Aabb {
        self.shape.compute_aabb(&self.pose)
    }

    pub(super) fn to_rapier(self) -> ColliderBuilder {
        let shape = match &self.collider.geometry {
            Geometry::Hull(hull) => SharedShape(hull.clone()),
            Geometry::Mesh(mesh) => SharedShape(mesh.clone()),
            _ => SharedShape(self.shape.clone_dyn().into()),
        };
        ColliderBuilder::new(shape)
            .position(self.pose)
            .friction(self.collider.friction)
            .restitution(self.collider.restitution)
            .restitution_combine_rule(CoefficientCombineRule::Max)
            .density(self.collider.density)
            .sensor(self.collider.is_sensor)
    }
}

/// Simple shapes are held in place, because every query makes each entity's colliders anew.
#[derive(Clone)]
enum Geometry {
    Nothing,
    Ball(Ball),
    Cuboid(Cuboid),
    Capsule(Capsule),
    Cylinder(Cylinder),
    Hull(Arc<ConvexPolyhedron>),
    Mesh(Arc<TriMesh>),
}

impl PartialEq for Geometry {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Nothing, Self::Nothing) => true,
            (Self::Ball(a), Self::Ball(b)) => a == b,
            (Self::Cuboid(a), Self::Cuboid(b)) => a == b,
            (Self::Capsule(a), Self::Capsule(b)) => (a.segment, a.radius) == (b.segment, b.radius),
            (Self::Cylinder(a), Self::Cylinder(b)) => a == b,
            (Self::Hull(a), Self::Hull(b)) => Arc::ptr_eq(a, b) || a.points() == b.points(),
            (Self::Mesh(a), Self::Mesh(b)) => {
                Arc::ptr_eq(a, b) || (a.vertices(), a.indices()) == (b.vertices(), b.indices())
            }
            _ => false,
        }
    }
}

impl fmt::Debug for Geometry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Nothing => f.write_str("Nothing"),
            Self::Ball(ball) => ball.fmt(f),
            Self::Cuboid(cuboid) => cuboid.fmt(f),
            Self::Capsule(capsule) => capsule.fmt(f),
            Self::Cylinder(cylinder) => cylinder.fmt(f),
            Self::Hull(hull) => write!(f, "Hull({} points)", hull.points().len()),
            Self::Mesh(mesh) => write!(f, "Mesh({} triangles)", mesh.indices().len()),
        }
    }
}
