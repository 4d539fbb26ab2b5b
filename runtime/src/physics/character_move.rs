//! One move of a character, as a few passes of rapier's controller.
//!
//! It goes across and then up or down. Given both at once, rapier takes a rounding error on flat
//! ground for a slip downhill, and stops dead. Steps are passes too, because rapier's own stepping
//! lets a round foot slide back off the edge. So is getting out of an obstacle, where rapier's own way
//! ignores the others, and takes a character that is squeezed into a wall or through the floor.

use glam::Vec3;
use rapier3d::{
    control::{CharacterLength::Absolute, KinematicCharacterController},
    math::Pose,
    parry::{
        bounding_volume::BoundingVolume,
        query::{ShapeCastHit, ShapeCastOptions},
    },
    pipeline::QueryFilter,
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
/// How much further a step, or a push out of obstacles, must get a character for it to be taken.
const MIN_GAIN: f32 = 1.0e-3;
/// Rapier takes a shorter move for none, and then pushes the character out in its own way.
const MIN_MOVE: f32 = 2.0e-5;
/// How many obstacles a character is pushed out of in one move.
const MAX_PUSHES: usize = 4;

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
        let slack = max_push(&body) + GROUND_REACH + SKIN;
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
        if self.across.length() < MIN_MOVE {
            progress.moved = self.way_out();
        }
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

    /// The move that gets it out of what it overlaps. If it is stuck between things, it stays still.
    fn way_out(&self) -> Vec3 {
        let overlaps = |moved| {
            self.surroundings
                .overlaps(&self.pose(moved), self.body.shape)
        };
        let depth = |overlaps: &[Vec3]| overlaps.iter().map(|it| it.length()).sum::<f32>();
        let (mut moved, mut left, mut pushes) =
            (Vec3::ZERO, max_push(&self.body), overlaps(Vec3::ZERO));
        for _ in 0..MAX_PUSHES {
            pushes.sort_by(|a, b| b.length().total_cmp(&a.length()));
            let better = pushes.iter().find_map(|push| {
                let by = push.normalize() * (push.length() + SKIN).min(left);
                let mut trial = Progress {
                    moved,
                    hits: Vec::new(),
                };
                self.pass(&mut trial, by, Manner::Slide);
                let rest = overlaps(trial.moved);
                (rest.is_empty() || depth(&rest) < depth(&pushes) - MIN_GAIN)
                    .then_some((trial.moved, rest))
            });
            let Some((further, rest)) = better else { break };
            left = (left - further.distance(moved)).max(0.0);
            (moved, pushes) = (further, rest);
        }
        moved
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
        if by.length() < MIN_MOVE {
            return;
        }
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
        let mut beside = Vec::new();
        loop {
            let is_left = |handle, _: &_| !beside.contains(&handle);
            let queries =
                (self.surroundings.pipeline()).with_filter(QueryFilter::new().predicate(&is_left));
            let (handle, hit) =
                queries.cast_shape(&self.pose(moved), -up, self.body.shape, options)?;
            if self.is_ground(&hit) {
                return Some((hit.witness1, self.surroundings.holder(handle)));
            }
            // What is pressed against it must not hide the floor.
            if hit.time_of_impact > 0.0 {
                return None;
            }
            beside.push(handle);
        }
    }

    fn is_ground(&self, hit: &ShapeCastHit) -> bool {
        let up = self.character.up;
        // On the edge of a step the contact is steep, and the surface just beyond it is not.
        let is_on_edge = || {
            let inward = -hit.normal1.reject_from_normalized(up).normalize_or_zero();
            let above = hit.witness1 + inward * SKIN + up * GROUND_REACH;
            let surface = self
                .surroundings
                .normal_along(above, -up, 2.0 * GROUND_REACH);
            surface.is_some_and(|normal| self.is_walkable(normal))
        };
        self.is_walkable(hit.normal1) || is_on_edge()
    }

    fn is_walkable(&self, normal: Vec3) -> bool {
        normal.angle_between(self.character.up) < self.character.max_slope
    }

    fn pose(&self, moved: Vec3) -> Pose {
        Pose::from_parts(self.body.pose.translation + moved, self.body.pose.rotation)
    }
}

/// How far one move may push a character out of obstacles.
fn max_push(body: &Solid<'_>) -> f32 {
    body.bounds().extents().max_element() / 4.0
}
