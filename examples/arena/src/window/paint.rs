//! Lit 3D shapes. It takes Tickwire's vectors, which are of another glam than macroquad's.

use std::f32::consts::{PI, TAU};

use macroquad::{
    camera::{Camera3D, set_camera},
    color::{Color, hsl_to_rgb},
    models::{Mesh, Vertex, draw_line_3d, draw_mesh},
};
use tickwire::{
    PeerId,
    glam::{Quat, Vec3, vec3},
};

/// The colour that things fade to with distance.
pub const HAZE: Color = Color::from_hex(0x141a28);
/// The distance at which half of a colour is haze.
const HAZE_DISTANCE: f32 = 110.0;
const SUN: Vec3 = vec3(0.36, 0.8, 0.48);
const FIELD_OF_VIEW: f32 = 1.15;
/// About how wide the tiles of the level are.
const TILE: f32 = 2.0;

/// A player's colour. Consecutive peers are far apart in hue.
pub fn colour_of(peer: PeerId) -> Color {
    let hue = (f64::from(peer.get()) * 0.382).fract();
    hsl_to_rgb(hue as f32, 0.9, 0.68)
}

/// Draws shapes as one camera sees them.
pub struct Painter {
    eye: Vec3,
    mesh: Mesh,
}

impl Painter {
    /// Sets the camera.
    pub fn new(eye: Vec3, aim: Vec3) -> Self {
        set_camera(&Camera3D {
            position: convert(eye),
            target: convert(eye + aim),
            up: convert(Vec3::Y),
            fovy: FIELD_OF_VIEW,
            z_near: 0.05,
            z_far: 100.0,
            ..Camera3D::default()
        });
        let mesh = Mesh {
            vertices: Vec::new(),
            indices: vec![0, 1, 2, 0, 2, 3],
            texture: None,
        };
        Self { eye, mesh }
    }

    pub fn cuboid(&mut self, centre: Vec3, size: Vec3, rotation: Quat, colour: Color) {
        for (corner, u, v) in faces(size) {
            let corners = square(corner, u, v).map(|point| centre + rotation * point);
            self.lit(corners, colour);
        }
    }

    /// A box with chequered faces, which show how fast one passes them.
    pub fn tiled(&mut self, centre: Vec3, size: Vec3, colour: Color) {
        for (corner, u, v) in faces(size) {
            let [columns, rows] = [u, v].map(|edge| (edge.length() / TILE).round().max(1.0));
            let (u, v) = (u / columns, v / rows);
            for column in 0..columns as u16 {
                for row in 0..rows as u16 {
                    let corner = centre + corner + u * f32::from(column) + v * f32::from(row);
                    let shade = if (column + row) % 2 == 0 { 1.0 } else { 0.91 };
                    self.lit(square(corner, u, v), dim(colour, shade));
                }
            }
        }
    }

    /// A ball with `rings` rows of facets.
    pub fn ball(&mut self, centre: Vec3, radius: f32, rings: u8, colour: Color) {
        let point = |(ring, slice): (u8, u8)| {
            let [down, around] = [ring, slice].map(|step| f32::from(step) * PI / f32::from(rings));
            centre + Quat::from_rotation_y(around) * vec3(down.sin(), down.cos(), 0.0) * radius
        };
        for a in 0..rings {
            for b in 0..2 * rings {
                let corners = [(a, b), (a + 1, b), (a + 1, b + 1), (a, b + 1)];
                self.lit(corners.map(point), colour);
            }
        }
    }

    /// A glowing strip that faces the camera, and fades out towards `from`.
    pub fn streak(&mut self, from: Vec3, to: Vec3, width: f32, colour: Color) {
        let side = (to - from).cross(self.eye - from).normalize_or_zero() / 2.0;
        // Each end is kept a pixel or two wide, however far it is.
        let [near, far] = [from, to].map(|end| side * width.max(end.distance(self.eye) * 0.004));
        let tail = colour.with_alpha(colour.a * 0.3);
        self.quad([
            (from - near, tail),
            (from + near, tail),
            (to + far, colour),
            (to - far, colour),
        ]);
    }

    /// A dark patch on the floor, under a point.
    pub fn shadow(&mut self, under: Vec3, radius: f32) {
        let (centre, colour) = (under.with_y(0.01), HAZE.with_alpha(0.45));
        let rim = |step: u8| {
            centre + Quat::from_rotation_y(f32::from(step) * TAU / 12.0).mul_vec3(Vec3::X) * radius
        };
        for step in (0..12).step_by(2) {
            let corners = [centre, rim(step), rim(step + 1), rim(step + 2)];
            self.quad(corners.map(|corner| (corner, colour)));
        }
    }

    /// The edges of a box.
    pub fn outline(&self, centre: Vec3, size: Vec3, rotation: Quat, colour: Color) {
        for (corner, u, v) in faces(size) {
            let corners = square(corner, u, v).map(|point| convert(centre + rotation * point));
            for (index, &start) in corners.iter().enumerate() {
                draw_line_3d(start, corners[(index + 1) % 4], colour);
            }
        }
    }

    /// A face whose corners run anticlockwise as seen from outside. Its back is not drawn.
    fn lit(&mut self, corners: [Vec3; 4], colour: Color) {
        let [a, b, c, d] = corners;
        let (normal, eye) = ((c - a).cross(d - b).normalize_or_zero(), self.eye);
        if normal.dot(eye - a) <= 0.0 {
            return;
        }
        let colour = dim(colour, 0.84 + 0.2 * normal.dot(SUN));
        self.quad(corners.map(|corner| {
            let distance = corner.distance(eye);
            let haze = HAZE.with_alpha(colour.a).to_vec();
            let share = distance / (distance + HAZE_DISTANCE);
            (corner, Color::from_vec(colour.to_vec().lerp(haze, share)))
        }));
    }

    fn quad(&mut self, corners: [(Vec3, Color); 4]) {
        let vertices = corners.map(|(at, colour)| Vertex::new(at.x, at.y, at.z, 0.0, 0.0, colour));
        self.mesh.vertices.clear();
        self.mesh.vertices.extend(vertices);
        draw_mesh(&self.mesh);
    }
}

/// A colour with its brightness scaled.
pub fn dim(colour: Color, by: f32) -> Color {
    Color::new(colour.r * by, colour.g * by, colour.b * by, colour.a)
}

/// Each face of a box around the origin: a corner, and the two edges from it.
fn faces(size: Vec3) -> [(Vec3, Vec3, Vec3); 6] {
    let [x, y, z] = Vec3::AXES.map(|axis| axis * size);
    let (low, high) = (-size / 2.0, size / 2.0);
    [
        (low, y, x),
        (low, z, y),
        (low, x, z),
        (high, -x, -y),
        (high, -y, -z),
        (high, -z, -x),
    ]
}

fn square(corner: Vec3, u: Vec3, v: Vec3) -> [Vec3; 4] {
    [corner, corner + u, corner + u + v, corner + v]
}

fn convert(point: Vec3) -> macroquad::math::Vec3 {
    point.to_array().into()
}
