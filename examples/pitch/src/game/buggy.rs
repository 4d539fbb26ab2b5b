//! A rigid body that its owner drives with forces.

use tickwire::{
    Transform,
    glam::vec3,
    physics::{Collider, RigidBody},
    prelude::*,
};

use super::Controls;

/// The driver's and the passenger's. The buggy faces along X.
pub const SEATS: [Vec3; 2] = [vec3(0.0, 0.0, -0.45), vec3(0.0, 0.0, 0.45)];
const MASS: f32 = 400.0;

#[net_entity]
pub struct Buggy {
    #[part]
    pub body: Transform,
}

#[net_entity]
impl Buggy {
    pub const SIZE: Vec3 = vec3(3.0, 0.8, 1.9);

    pub fn parked() -> Self {
        Self {
            body: Transform::at(vec3(0.0, Self::SIZE.y / 2.0, 8.0)),
        }
    }

    #[collider]
    fn shape(&self) -> Collider {
        Collider::cuboid(Self::SIZE).friction(0.0)
    }

    #[rigid_body]
    fn motion(&self) -> RigidBody {
        RigidBody::new()
            .mass(MASS)
            .linear_damping(1.0)
            .angular_damping(4.0)
    }

    /// It turns towards where its driver would walk, and speeds up as it comes to face that way.
    #[predicted]
    fn drive(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        let wish = vec3(input.walk.x, 0.0, input.walk.y).clamp_length_max(1.0);
        let (id, rotation) = (cx.entity(), self.body.rotation);
        let (forward, side) = (rotation * Vec3::X, rotation * Vec3::Z);
        let skid = side * cx.velocity(id).unwrap_or_default().dot(side);
        cx.apply_force(id, (forward * forward.dot(wish) * 12.0 - skid * 4.0) * MASS);
        let righting = (rotation * Vec3::Y).cross(Vec3::Y);
        cx.apply_torque(id, (forward.cross(wish) * 14.0 + righting * 20.0) * MASS);
    }
}
