//! One move of a character, as a few passes of rapier's controller.
//!
//! It goes across and then up or down. Given both at once, rapier takes a rounding error on flat
//! ground for a slip downhill, and stops dead. Steps are passes too, because rapier's own stepping
//! lets a round foot slide back off the edge.

use glam::Vec3;
use rapier3d::{
    control::{CharacterLength::Absolute, KinematicCharacterController},
    math::Pose,
    parry::{bounding_volume::BoundingVolume, query::ShapeCastOptions},
};

use super::{
    Character, Hit, Movement,
    collider::Solid,
    hit::{Holder, Touch},
    surroundings::Surroundings,
};
use crate::world::World;

/// The gap that a character keeps from what blocks it.
pub(super) const SKIN: f32 = 0.01;
/// How far below a character the ground may be while it stands on it.
const GROUND_REACH: f32 = 0.05;
/// How much further a step must get a character for it to be taken.
const MIN_GAIN: f32 = 1.0e-3;

/// Collide-and-slide for one move of a character, with stepping and snapping to the ground.
pub(super) struct CharacterMove<'a> {
    character: &'a Character,
    body: Solid<'a>,
    across: Vec3,
    rise: f32,
    surroundings: Surroundings,
    dt: f32,
}

/// How far a character has come, and what it has met.
#[derive(Default)]
struct Progress {
    moved: Vec3,
    hits: Vec<Hit>,
}

#[derive(Clone, Copy, PartialEq)]
enum Manner {
    /// It stops at the first obstacle.
    Stop,
    Slide,
    /// It slides, and keeps to the ground if it was on it.
    Walk,
}

impl<'a> CharacterMove<'a> {
    pub(super) fn new(world: &World, character: &'a Character, body: Solid<'a>, by: Vec3) -> Self {
        let rise = by.dot(character.up);
        let across = by - character.up * rise;
        let bounds = body.bounds();
        // Being pushed out of an obstacle moves it by up to a quarter of its height.
        let slack = bounds.extents().max_element() / 4.0 + GROUND_REACH + SKIN;
        let vertical = rise.abs() + character.step_height + 2.0 * character.snap_distance;
        let region = bounds.loosened(across.length() + vertical + slack);
        Self {
            character,
            body,
            across,
            rise,
            surroundings: Surroundings::gather(world, character, &region),
            dt: world.dt(),
        }
    }

    pub(super) fn take(&self, position: Vec3) -> Movement {
        let is_rising = self.rise > 0.0;
        let manner = if is_rising {
            Manner::Slide
        } else {
            Manner::Walk
        };
        let mut progress = Progress::default();
        self.pass(&mut progress, self.across, manner);
        let is_blocked = progress
            .hits
            .iter()
            .any(|hit| !self.is_walkable(hit.normal));
        if is_blocked && !is_rising && self.character.step_height > 0.0 {
            progress = self.step_up(progress.moved).unwrap_or(progress);
        }

        let stands = |progress: &Progress| (!is_rising).then(|| self.ground(progress.moved))?;
        let ground = stands(&progress);
        if self.rise != 0.0 {
            let manner = if ground.is_some() {
                Manner::Stop
            } else {
                manner
            };
            self.pass(&mut progress, self.character.up * self.rise, manner);
        }
        let ground = ground.or_else(|| stands(&progress));
        Movement {
            position: position + progress.moved,
            is_grounded: ground.is_some(),
            carrier: ground.and_then(|it| it.1.entity()),
            hits: progress.hits,
        }
    }

    /// Goes up, across and down, if that gets further than `blocked` and ends on low enough ground.
    fn step_up(&self, blocked: Vec3) -> Option<Progress> {
        let (up, height) = (self.character.up, self.character.step_height);
        let (from, _) = self.ground(Vec3::ZERO)?;
        let mut progress = Progress::default();
        self.pass(&mut progress, up * height, Manner::Stop);
        let lift = progress.moved;
        self.pass(&mut progress, self.across, Manner::Slide);
        if (progress.moved - blocked).dot(self.across.normalize_or_zero()) < MIN_GAIN {
            return None;
        }
        self.pass(&mut progress, -lift, Manner::Stop);
        let (onto, _) = self.ground(progress.moved)?;
        ((onto - from).dot(up) <= height + SKIN).then_some(progress)
    }

    fn pass(&self, progress: &mut Progress, by: Vec3, manner: Manner) {
        let snap = self.character.snap_distance;
        let controller = KinematicCharacterController {
            up: self.character.up,
            offset: Absolute(SKIN),
            slide: manner != Manner::Stop,
            autostep: None,
            max_slope_climb_angle: self.character.max_slope,
            min_slope_slide_angle: self.character.max_slope,
            snap_to_ground: (manner == Manner::Walk && snap > 0.0).then_some(Absolute(snap)),
            ..KinematicCharacterController::default()
        };
        let (queries, pose) = (self.surroundings.pipeline(), self.pose(progress.moved));
        let result = controller.move_shape(self.dt, &queries, self.body.shape, &pose, by, |met| {
            let touch = Touch {
                distance: (progress.moved + met.translation_applied).length(),
                point: met.hit.witness1,
                normal: met.hit.normal1,
            };
            progress.hits.push(self.surroundings.hit(met.handle, touch));
        });
        progress.moved += result.translation;
    }

    /// The point that it stands on, and whose that is. Rapier's own answer counts any slope, and some walls.
    fn ground(&self, moved: Vec3) -> Option<(Vec3, Holder)> {
        let up = self.character.up;
        // With half the usual gap, a floor is met before the steep slope that it also touches.
        let options = ShapeCastOptions {
            target_distance: SKIN / 2.0,
            stop_at_penetration: false,
            ..ShapeCastOptions::with_max_time_of_impact(GROUND_REACH + SKIN)
        };
        let queries = self.surroundings.pipeline();
        let (handle, hit) = queries.cast_shape(&self.pose(moved), -up, self.body.shape, options)?;
        // On the edge of a step the contact is steep, and the surface just beyond it is not.
        let is_on_edge = || {
            let inward = -hit.normal1.reject_from_normalized(up).normalize_or_zero();
            let above = hit.witness1 + inward * SKIN + up * GROUND_REACH;
            let surface = self
                .surroundings
                .normal_along(above, -up, 2.0 * GROUND_REACH);
            surface.is_some_and(|normal| self.is_walkable(normal))
        };
        (self.is_walkable(hit.normal1) || is_on_edge())
            .then(|| (hit.witness1, self.surroundings.holder(handle)))
    }

    fn is_walkable(&self, normal: Vec3) -> bool {
        normal.angle_between(self.character.up) < self.character.max_slope
    }

    fn pose(&self, moved: Vec3) -> Pose {
        Pose::from_parts(self.body.pose.translation + moved, self.body.pose.rotation)
    }
}
