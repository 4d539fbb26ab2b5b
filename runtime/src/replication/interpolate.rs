//! How values are blended between two updates.

use std::f32::consts::{PI, TAU};

use glam::{DQuat, DVec2, DVec3, DVec4, Quat, Vec2, Vec3, Vec3A, Vec4};

/// A type that a field marked `interpolate` can have.
///
/// ```
/// use tickwire::{Interpolate, glam::Vec3, interpolate_angle};
///
/// struct Turret {
///     offset: Vec3,
///     yaw: f32,
/// }
///
/// impl Interpolate for Turret {
///     fn interpolate(&self, to: &Self, fraction: f32) -> Self {
///         Self {
///             offset: self.offset.interpolate(&to.offset, fraction),
///             yaw: interpolate_angle(&self.yaw, &to.yaw, fraction),
///         }
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be interpolated",
    label = "this type does not implement `Interpolate`",
    note = "implement `tickwire::Interpolate` for it, or name a function: `interpolate = blend`"
)]
pub trait Interpolate {
    /// The value that is `fraction` of the way to `to`.
    ///
    /// The fraction exceeds 1 to extrapolate and to fade out a correction, so do not clamp it.
    #[must_use]
    fn interpolate(&self, to: &Self, fraction: f32) -> Self;
}

/// Blends angles in radians by the shortest arc: `interpolate = tickwire::interpolate_angle`.
///
/// A field with an angle codec takes the shortest arc without it.
pub fn interpolate_angle(from: &f32, to: &f32, fraction: f32) -> f32 {
    from + ((to - from + PI).rem_euclid(TAU) - PI) * fraction
}

macro_rules! linear {
    ($scalar:ty: $($type:ty),*) => {$(
        impl Interpolate for $type {
            #[inline]
            fn interpolate(&self, to: &Self, fraction: f32) -> Self {
                *self + (*to - *self) * <$scalar>::from(fraction)
            }
        }
    )*};
}

linear!(f32: f32, Vec2, Vec3, Vec3A, Vec4);
linear!(f64: f64, DVec2, DVec3, DVec4);

impl Interpolate for Quat {
    #[inline]
    fn interpolate(&self, to: &Self, fraction: f32) -> Self {
        self.slerp(*to, fraction).normalize()
    }
}

impl Interpolate for DQuat {
    fn interpolate(&self, to: &Self, fraction: f32) -> Self {
        self.slerp(*to, fraction.into()).normalize()
    }
}

/// Blends two values, and otherwise holds the first until the second is reached.
impl<T: Interpolate + Clone> Interpolate for Option<T> {
    fn interpolate(&self, to: &Self, fraction: f32) -> Self {
        match (self, to) {
            (Some(from), Some(to)) => Some(from.interpolate(to, fraction)),
            _ if fraction < 1.0 => self.clone(),
            _ => to.clone(),
        }
    }
}

impl<T: Interpolate, const N: usize> Interpolate for [T; N] {
    fn interpolate(&self, to: &Self, fraction: f32) -> Self {
        std::array::from_fn(|index| self[index].interpolate(&to[index], fraction))
    }
}

impl<A: Interpolate, B: Interpolate> Interpolate for (A, B) {
    fn interpolate(&self, to: &Self, fraction: f32) -> Self {
        (
            self.0.interpolate(&to.0, fraction),
            self.1.interpolate(&to.1, fraction),
        )
    }
}
