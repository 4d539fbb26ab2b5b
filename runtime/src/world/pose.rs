//! The types that a field marked `position` or `rotation` can have.

use glam::{EulerRot, Quat, Vec2, Vec3, Vec3A};

/// A field that stands for a position (`P` is `Vec3`) or a rotation (`P` is `Quat`).
#[diagnostic::on_unimplemented(
    message = "a `{Self}` cannot be an entity's position or rotation",
    note = "a position is a `Vec3`, `Vec3A`, `Vec2` or `[f32; 3]`; \
            a rotation is a `Quat`, or an `f32` in radians about the Y axis"
)]
pub trait PosePart<P> {
    /// Reads it.
    fn get(&self) -> P;
    /// Writes as much of it as the type holds.
    fn set(&mut self, value: P);
}

macro_rules! pose_parts {
    ($($type:ty => $part:ty: $get:expr, $set:expr;)*) => {$(
        impl PosePart<$part> for $type {
            fn get(&self) -> $part {
                $get(*self)
            }

            fn set(&mut self, value: $part) {
                *self = $set(value);
            }
        }
    )*};
}

pose_parts! {
    Vec3 => Vec3: Vec3::from, Vec3::from;
    Vec3A => Vec3: Vec3::from, Vec3A::from;
    [f32; 3] => Vec3: Vec3::from, <[f32; 3]>::from;
    Vec2 => Vec3: |flat: Vec2| flat.extend(0.0), Vec3::truncate;
    Quat => Quat: Quat::from, Quat::from;
    f32 => Quat: Quat::from_rotation_y, |turn: Quat| turn.to_euler(EulerRot::YXZ).0;
}
