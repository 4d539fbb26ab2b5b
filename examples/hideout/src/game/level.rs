//! Two floors of square rooms. Units are metres, and the ground is the plane of X and Z.

use std::sync::LazyLock;

use tickwire::{
    glam::{IVec2, Vec3Swizzles, ivec2, vec2, vec3},
    prelude::*,
};

/// The width of a room.
pub const ROOM: f32 = 8.0;
/// Where each floor's stairs are, from its origin.
pub const STAIRS: Vec3 = vec3(1.5, 0.0, 1.5);
const DOORWAY: f32 = 2.4;
const HALF_THICKNESS: f32 = 0.2;

/// A grid of rooms with a doorway between each two. It is loaded as a layer.
#[derive(Clone, Copy, Debug)]
pub struct Floor {
    /// The name of its layer.
    pub name: &'static str,
    /// Its corner.
    pub origin: Vec3,
    /// How many rooms it has along X and Z.
    pub rooms: IVec2,
    pub(super) valves: &'static [Vec3],
}

/// The cellar is far outside the range of the position codec, and is as precise as the house.
pub const FLOORS: [Floor; 2] = [
    Floor {
        name: "house",
        origin: Vec3::ZERO,
        rooms: ivec2(3, 2),
        valves: &[
            vec3(22.0, 0.0, 2.0),
            vec3(2.0, 0.0, 14.0),
            vec3(22.0, 0.0, 14.0),
        ],
    },
    Floor {
        name: "cellar",
        origin: vec3(2500.0, 0.0, 0.0),
        rooms: ivec2(2, 2),
        valves: &[vec3(14.0, 0.0, 2.0), vec3(2.0, 0.0, 14.0)],
    },
];

impl Floor {
    /// The floor that a point is on.
    pub fn at(point: Vec3) -> &'static Self {
        &FLOORS[usize::from(point.x > FLOORS[1].origin.x / 2.0)]
    }

    /// The room that a point is in.
    pub fn room_at(&self, point: Vec3) -> IVec2 {
        ((point - self.origin).xz() / ROOM).floor().as_ivec2()
    }

    /// The middle of a room.
    pub fn middle_of(&self, room: IVec2) -> Vec3 {
        let middle = (room.as_vec2() + 0.5) * ROOM;
        self.origin + vec3(middle.x, 0.0, middle.y)
    }

    fn walls(&self) -> Vec<Wall> {
        let mut walls = Vec::new();
        for (along, across) in [(IVec2::X, IVec2::Y), (IVec2::Y, IVec2::X)] {
            let lines = self.rooms.dot(across);
            for (line, room) in (0..=lines)
                .flat_map(|line| (0..self.rooms.dot(along)).map(move |room| (line, room)))
            {
                let start = self.origin.xz() + (across * line + along * room).as_vec2() * ROOM;
                let is_outer = line == 0 || line == lines;
                let length = if is_outer { ROOM } else { ROOM - DOORWAY } / 2.0;
                walls.extend([0.0, ROOM - length].map(|from| Wall {
                    min: start + along.as_vec2() * from - HALF_THICKNESS,
                    max: start + along.as_vec2() * (from + length) + HALF_THICKNESS,
                }));
            }
        }
        walls
    }
}

/// A rectangle on the ground.
#[derive(Clone, Copy, Debug)]
pub struct Wall {
    /// Its least X and Z.
    pub min: Vec2,
    /// Its greatest X and Z.
    pub max: Vec2,
}

/// The walls of both floors.
pub static WALLS: LazyLock<Vec<Wall>> =
    LazyLock::new(|| FLOORS.iter().flat_map(Floor::walls).collect());

/// Whether no wall lies between two points.
pub fn is_clear(from: Vec3, to: Vec3) -> bool {
    let (from, step) = (from.xz(), (to - from).xz());
    !WALLS.iter().any(|wall| {
        let (near, far) = ((wall.min - from) / step, (wall.max - from) / step);
        near.min(far).max_element().max(0.0) <= near.max(far).min_element().min(1.0)
    })
}

/// Whether a disc fits here.
pub(super) fn has_room(point: Vec3, radius: f32) -> bool {
    let point = point.xz();
    (WALLS.iter()).all(|wall| point.clamp(wall.min, wall.max).distance(point) >= radius)
}

/// Where the stairs lead, if this point is on them.
pub(super) fn climb(point: Vec3) -> Option<Vec3> {
    let is_on = |floor: &Floor| point.distance(floor.origin + STAIRS) < 0.7;
    let from = FLOORS.iter().position(is_on)?;
    Some(FLOORS[1 - from].middle_of(IVec2::ZERO))
}

/// Players start in different rooms of the house.
pub(super) fn start(number: u32) -> Vec3 {
    let (house, number) = (&FLOORS[0], (number % 60) as i32);
    let room = ivec2(number, number / house.rooms.x) % house.rooms;
    let aside = Vec2::from_angle(number as f32).rotate(vec2(1.5, 0.0));
    house.middle_of(room) + vec3(aside.x, 0.0, aside.y)
}
