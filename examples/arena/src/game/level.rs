//! The hall that the match is played in. Units are metres, and Y is up.

use std::f32::consts::TAU;

use tickwire::{World, glam::vec3, physics::Collider, prelude::*};

/// The collision layer of players.
pub const PLAYERS: &str = "players";
/// The collision layer of crates and the door.
pub const PROPS: &str = "props";

/// How far the outer walls are from the middle.
pub const HALF_WIDTH: f32 = 18.0;
/// How far the ceiling is above the floor.
pub const HEIGHT: f32 = 9.0;

/// A box, square to the axes.
#[derive(Clone, Copy, Debug)]
pub struct Block {
    /// Its middle.
    pub centre: Vec3,
    /// The lengths of its edges.
    pub size: Vec3,
}

impl Block {
    /// A block whose underside is centred on `base`.
    const fn on(base: Vec3, size: Vec3) -> Self {
        let centre = vec3(base.x, base.y + size.y / 2.0, base.z);
        Self { centre, size }
    }

    pub(super) fn collider(self) -> Collider {
        Collider::cuboid(self.size).offset(self.centre)
    }
}

const EDGE: f32 = HALF_WIDTH + 0.5;
const SPAN: f32 = 2.0 * EDGE;

/// Everything that never moves.
pub const BLOCKS: [Block; 14] = [
    // The floor, the ceiling and the outer walls.
    Block::on(vec3(0.0, -1.0, 0.0), vec3(SPAN, 1.0, SPAN)),
    Block::on(vec3(0.0, HEIGHT, 0.0), vec3(SPAN, 1.0, SPAN)),
    Block::on(vec3(-EDGE, 0.0, 0.0), vec3(1.0, HEIGHT, SPAN)),
    Block::on(vec3(EDGE, 0.0, 0.0), vec3(1.0, HEIGHT, SPAN)),
    Block::on(vec3(0.0, 0.0, -EDGE), vec3(SPAN, HEIGHT, 1.0)),
    Block::on(vec3(0.0, 0.0, EDGE), vec3(SPAN, HEIGHT, 1.0)),
    // The wall around the doorway.
    Block::on(vec3(-3.75, 0.0, 0.0), vec3(4.5, 3.0, 0.8)),
    Block::on(vec3(3.75, 0.0, 0.0), vec3(4.5, 3.0, 0.8)),
    Block::on(vec3(0.0, 3.0, 0.0), vec3(12.0, 0.5, 0.8)),
    // Cover.
    Block::on(vec3(-9.0, 0.0, -8.0), vec3(2.0, 3.5, 2.0)),
    Block::on(vec3(9.0, 0.0, 8.0), vec3(2.0, 3.5, 2.0)),
    Block::on(vec3(9.0, 0.0, -8.0), vec3(4.0, 1.0, 1.0)),
    Block::on(vec3(-9.0, 0.0, 8.0), vec3(4.0, 1.0, 1.0)),
    Block::on(vec3(0.0, 0.0, -9.0), vec3(4.0, 0.25, 4.0)),
];

/// The door, when it is closed.
pub const DOORWAY: Block = Block::on(Vec3::ZERO, vec3(3.0, 3.0, 0.3));

pub(super) const CRATES: [Vec3; 8] = [
    vec3(-4.0, 0.5, 6.0),
    vec3(4.0, 0.5, 5.0),
    vec3(5.1, 0.5, 5.0),
    vec3(4.5, 1.5, 5.0),
    vec3(-5.0, 0.5, -5.0),
    vec3(-5.0, 1.5, -5.0),
    vec3(11.0, 0.5, -2.0),
    vec3(-11.0, 0.5, 2.0),
];

/// A place on a ring around the middle. Consecutive numbers are far apart.
pub(super) fn spawn_point(number: u32) -> Vec3 {
    let turns = (f64::from(number.wrapping_sub(1)) * 0.382).fract() as f32;
    Quat::from_rotation_y(turns * TAU) * vec3(0.0, 0.1, HALF_WIDTH - 2.5)
}

/// Whether no part of the static level lies between two points.
pub fn is_clear(world: &World, from: Vec3, to: Vec3) -> bool {
    let query = world.query().only_level();
    query.raycast(from, to - from, from.distance(to)).is_none()
}
