//! An entity's fields marked `position` and `rotation`, and the types that they can have.

use glam::{EulerRot, Quat, Vec2, Vec3, Vec3A};

use super::World;
use crate::protocol::AnyId;

impl World {
    /// `None` if the entity is absent or running.
    pub(crate) fn pose_of(&self, id: AnyId) -> Option<(Vec3, Quat)> {
        let slot = self.find(id)?;
        self.code.vtable(id.kind).pose(self.table(id.kind), slot)
    }

    /// Writes an entity's position, and perhaps its rotation, on either side. It runs no hook.
    pub(crate) fn set_pose(&mut self, id: AnyId, position: Vec3, rotation: Option<Quat>) {
        let Some(slot) = self.find(id) else { return };
        let table = &mut self.tables[usize::from(id.kind)];
        (self.code.vtable(id.kind)).set_pose(table, slot, position, rotation);
        table.touch(slot);
        table.note_change(slot);
    }
}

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
