//! The geometry of one ray or shape against one collider.

use glam::Vec3;
use rapier3d::{
    geometry::{Aabb, Ray},
    math::Pose,
    parry::query::{self, QueryDispatcher, RayCast, ShapeCastOptions},
};

use super::{
    Collider, MAX_MAGNITUDE, approach::Approach, collider::Solid, hit::Touch, is_in_range, unit,
};

/// How far outside a collider's bounds the exact test starts.
const RUN_UP: f32 = 0.1;
/// No two colliders are further apart, whatever their positions, offsets and sizes. A longer cast
/// is cut to this, so that its arithmetic stays finite.
const MAX_REACH: f32 = 16.0 * MAX_MAGNITUDE;

/// A point or a shape that moves along a line. Its numbers are all in range.
#[derive(Clone, Copy)]
pub(super) struct Sweep<'a> {
    shape: Option<Solid<'a>>,
    /// The path of the centre of its bounds, with a unit direction.
    path: Ray,
    half_size: Vec3,
    pub(super) reach: f32,
}

impl<'a> Sweep<'a> {
    pub(super) fn ray(origin: Vec3, direction: Vec3, reach: f32) -> Option<Self> {
        if !(is_in_range(origin) && reach > 0.0) {
            return None;
        }
        Some(Self {
            shape: None,
            path: Ray::new(origin, unit(direction)?),
            half_size: Vec3::ZERO,
            reach: reach.min(MAX_REACH),
        })
    }

    pub(super) fn shape(
        shape: &'a Collider,
        origin: Vec3,
        direction: Vec3,
        reach: f32,
    ) -> Option<Self> {
        let ray = Self::ray(origin, direction, reach)?;
        let shape = shape.solid(&Pose::from_translation(origin))?;
        let bounds = shape.bounds();
        Some(Self {
            shape: Some(shape),
            path: Ray::new(bounds.center(), ray.path.dir),
            half_size: bounds.half_extents(),
            reach: ray.reach,
        })
    }

    /// How far it goes before it can touch anything within `bounds`.
    pub(super) fn entry(&self, bounds: &Aabb) -> Option<f32> {
        let grown = Aabb::new(bounds.mins - self.half_size, bounds.maxs + self.half_size);
        grown.cast_local_ray(&self.path, self.reach, true)
    }

    /// Where it first touches `solid`.
    pub(super) fn meet(&self, solid: &Solid<'_>) -> Option<Touch> {
        // The exact tests lose precision with distance, so they start close by.
        let skipped = (self.entry(&solid.bounds())? - RUN_UP).max(0.0);
        let (direction, reach) = (self.path.dir, self.reach - skipped);
        let (distance, point, normal) = match self.shape {
            None => {
                let ray = Ray::new(self.path.point_at(skipped), direction);
                let hit = (solid.shape).cast_ray_and_get_normal(&solid.pose, &ray, reach, true)?;
                let is_inside = hit.time_of_impact == 0.0;
                let normal = if is_inside { -direction } else { hit.normal };
                (hit.time_of_impact, ray.point_at(hit.time_of_impact), normal)
            }
            Some(mut moving) => {
                moving.pose.translation += direction * skipped;
                let hit = Approach.cast_shapes(
                    &solid.pose.inv_mul(&moving.pose),
                    solid.pose.rotation.inverse() * direction,
                    solid.shape,
                    moving.shape,
                    ShapeCastOptions::with_max_time_of_impact(reach),
                );
                let hit = hit.ok()??.transform1_by(&solid.pose);
                (hit.time_of_impact, hit.witness1, hit.normal1)
            }
        };
        (distance.is_finite() && point.is_finite()).then(|| Touch {
            distance: skipped + distance,
            point,
            normal: unit(normal).unwrap_or(-direction),
        })
    }
}

/// The point of `solid` that is nearest to the centre of `shape`, if the two overlap.
pub(super) fn overlap(shape: &Solid<'_>, solid: &Solid<'_>) -> Option<Touch> {
    let test = query::intersection_test(&shape.pose, shape.shape, &solid.pose, solid.shape);
    if !test.is_ok_and(|test| test.intersecting) {
        return None;
    }
    let centre = shape.pose.translation;
    let nearest = solid.shape.project_point(&solid.pose, centre, true);
    let (point, outward) = if nearest.is_inside && solid.shape.is_convex() {
        (centre, centre - solid.pose.translation)
    } else {
        (nearest.point, centre - nearest.point)
    };
    point.is_finite().then(|| Touch {
        distance: centre.distance(point),
        point,
        normal: unit(outward).unwrap_or(Vec3::Y),
    })
}
