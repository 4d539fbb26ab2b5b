//! What a client sends on every tick.

use tickwire::prelude::*;

use super::codecs;

/// A player's keys and mouse.
#[derive(Wire, Clone, Copy, Debug, Default, PartialEq)]
pub struct Controls {
    /// X is to the player's right, and Y is forwards.
    #[wire(range = -1.0..=1.0, bits = 8)]
    pub walk: Vec2,
    /// Radians to the left of north, which is -Z.
    #[wire(codec = codecs::Angle)]
    pub yaw: f32,
    /// Radians above the horizon.
    #[wire(range = -1.5..=1.5, bits = 14)]
    pub pitch: f32,
    /// Jumps, from the ground.
    pub jump: Button,
    /// Launches a rocket.
    pub rocket: Button,
    /// Turns away all harm for a moment.
    pub parry: Button,
}

impl Controls {
    /// The steepest `pitch`, up or down.
    pub const MAX_PITCH: f32 = 1.5;

    /// The unit vector along which the player looks.
    pub fn aim(&self) -> Vec3 {
        Quat::from_rotation_y(self.yaw) * Quat::from_rotation_x(self.pitch) * Vec3::NEG_Z
    }

    /// Turns the player to look along `direction`.
    pub fn look_along(&mut self, direction: Vec3) {
        let pitch = direction.y.atan2(direction.with_y(0.0).length());
        self.pitch = pitch.clamp(-Self::MAX_PITCH, Self::MAX_PITCH);
        self.yaw = (-direction.x).atan2(-direction.z);
    }

    /// Where the player wants to walk, in the world. It is no longer than 1.
    pub fn heading(&self) -> Vec3 {
        let walk = self.walk.clamp_length_max(1.0);
        Quat::from_rotation_y(self.yaw) * Vec3::new(walk.x, 0.0, -walk.y)
    }

    /// Makes the player walk along `heading`, whichever way they now look.
    pub fn walk_along(&mut self, heading: Vec3) {
        let local = Quat::from_rotation_y(-self.yaw) * heading;
        self.walk = Vec2::new(local.x, -local.z).clamp(Vec2::NEG_ONE, Vec2::ONE);
    }
}
