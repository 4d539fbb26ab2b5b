//! Shape casts and contacts that stay exact for balls and capsules.
//!
//! Parry casts a round shape by approximating its surface. On a flat floor that gives normals which
//! are degrees off, and a character sinks and sticks. Here a ball is a point and a capsule is a
//! segment, whose distance from a face is exact, and the cast closes that distance step by step.

use glam::Vec3;
use rapier3d::{
    math::Pose,
    parry::{
        query::{
            ClosestPoints, Contact, DefaultQueryDispatcher, NonlinearRigidMotion, QueryDispatcher,
            ShapeCastHit, ShapeCastOptions, ShapeCastStatus, ShapeDistance, ShapeIntersection,
            Unsupported, details,
        },
        shape::{Ball, Shape, SupportMap},
    },
};

/// A gap that counts as closed.
const TOLERANCE: f32 = 1.0e-4;
/// How far a cast may graze into its margin and not count as a hit.
const GRAZE: f32 = 1.0e-3;
const MAX_STEPS: usize = 24;

/// Parry's queries, but with conservative advancement for the shape cast, and cores for that and for contacts.
pub(super) struct Approach;

/// The shape without its rounding, and the radius of that.
fn core(shape: &dyn Shape) -> Option<(&dyn SupportMap, f32)> {
    const POINT: Ball = Ball { radius: 0.0 };
    match (shape.as_ball(), shape.as_capsule()) {
        (Some(ball), _) => Some((&POINT, ball.radius)),
        (_, Some(capsule)) => Some((&capsule.segment, capsule.radius)),
        _ => Some((shape.as_support_map()?, 0.0)),
    }
}

/// Newton's method on the gap. That is convex in time, so no step goes past the hit.
fn approach(
    start: &Pose,
    velocity: Vec3,
    (fixed, fixed_radius): (&dyn SupportMap, f32),
    (moving, moving_radius): (&dyn SupportMap, f32),
    options: ShapeCastOptions,
) -> Option<ShapeCastHit> {
    let graze = GRAZE.min(options.target_distance);
    let mut time = 0.0;
    for step in 1..=MAX_STEPS {
        let pose = Pose::from_parts(start.translation + velocity * time, start.rotation);
        let contact = details::contact_support_map_support_map(&pose, fixed, moving, f32::MAX)?;
        let gap = contact.dist - fixed_radius - moving_radius - options.target_distance;
        let speed = -contact.normal1.dot(velocity);
        let is_closing = speed > 0.0 && gap - speed * (options.max_time_of_impact - time) <= -graze;
        if !(is_closing || gap <= 0.0 && options.stop_at_penetration) {
            return None;
        }
        if gap <= TOLERANCE || step == MAX_STEPS {
            return Some(ShapeCastHit {
                time_of_impact: time,
                witness1: contact.point1 + contact.normal1 * fixed_radius,
                witness2: contact.point2 + contact.normal2 * moving_radius,
                normal1: contact.normal1,
                normal2: contact.normal2,
                status: ShapeCastStatus::Converged,
                subshape1: 0,
                subshape2: 0,
            });
        }
        time += gap / speed;
    }
    None
}

/// The contact of two cores, moved out to their surfaces.
fn touch(
    pose: &Pose,
    (a, a_radius): (&dyn SupportMap, f32),
    (b, b_radius): (&dyn SupportMap, f32),
    reach: f32,
) -> Option<Contact> {
    let mut contact =
        details::contact_support_map_support_map(pose, a, b, reach + a_radius + b_radius)?;
    contact.point1 += contact.normal1 * a_radius;
    contact.point2 += contact.normal2 * b_radius;
    contact.dist -= a_radius + b_radius;
    (contact.dist <= reach).then_some(contact)
}

impl QueryDispatcher for Approach {
    fn cast_shapes(
        &self,
        pose: &Pose,
        velocity: Vec3,
        fixed: &dyn Shape,
        moving: &dyn Shape,
        options: ShapeCastOptions,
    ) -> Result<Option<ShapeCastHit>, Unsupported> {
        if let Some(mesh) = fixed.as_composite_shape() {
            let cast = details::cast_shapes_composite_shape_shape;
            return Ok(cast(self, pose, velocity, mesh, moving, options));
        }
        match (core(fixed), core(moving)) {
            // The cores must stay apart for there to be a direction between them.
            (Some(a), Some(b)) if a.1 + b.1 + options.target_distance > 0.0 => {
                Ok(approach(pose, velocity, a, b, options))
            }
            _ => DefaultQueryDispatcher.cast_shapes(pose, velocity, fixed, moving, options),
        }
    }

    fn intersection_test(
        &self,
        pose: &Pose,
        a: &dyn Shape,
        b: &dyn Shape,
    ) -> Result<ShapeIntersection, Unsupported> {
        DefaultQueryDispatcher.intersection_test(pose, a, b)
    }

    fn distance(
        &self,
        pose: &Pose,
        a: &dyn Shape,
        b: &dyn Shape,
    ) -> Result<ShapeDistance, Unsupported> {
        DefaultQueryDispatcher.distance(pose, a, b)
    }

    fn contact(
        &self,
        pose: &Pose,
        a: &dyn Shape,
        b: &dyn Shape,
        prediction: f32,
    ) -> Result<Option<Contact>, Unsupported> {
        Ok(match (core(a), core(b), b.as_composite_shape()) {
            (Some(a), Some(b), _) => touch(pose, a, b, prediction),
            (_, _, Some(mesh)) => {
                details::contact_shape_composite_shape(self, pose, a, mesh, prediction)
            }
            _ => DefaultQueryDispatcher.contact(pose, a, b, prediction)?,
        })
    }

    fn closest_points(
        &self,
        pose: &Pose,
        a: &dyn Shape,
        b: &dyn Shape,
        max_distance: f32,
    ) -> Result<ClosestPoints, Unsupported> {
        DefaultQueryDispatcher.closest_points(pose, a, b, max_distance)
    }

    fn cast_shapes_nonlinear(
        &self,
        a_motion: &NonlinearRigidMotion,
        a: &dyn Shape,
        b_motion: &NonlinearRigidMotion,
        b: &dyn Shape,
        start: f32,
        end: f32,
        stop: bool,
    ) -> Result<Option<ShapeCastHit>, Unsupported> {
        DefaultQueryDispatcher.cast_shapes_nonlinear(a_motion, a, b_motion, b, start, end, stop)
    }
}
