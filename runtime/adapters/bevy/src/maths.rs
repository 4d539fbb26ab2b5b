//! Bevy and Tickwire may have different versions of glam.

use tickwire::glam;

/// Turns one of Tickwire's vectors into Bevy's.
pub trait ToBevy {
    /// Bevy's type.
    type Output;
    /// The same value.
    fn to_bevy(self) -> Self::Output;
}

/// Turns one of Bevy's vectors into Tickwire's.
pub trait ToNet {
    /// Tickwire's type.
    type Output;
    /// The same value.
    fn to_net(self) -> Self::Output;
}

macro_rules! conversions {
    ($($name:ident)*) => {$(
        impl ToBevy for glam::$name {
            type Output = bevy_math::$name;

            fn to_bevy(self) -> Self::Output {
                Self::Output::from_array(self.to_array())
            }
        }

        impl ToNet for bevy_math::$name {
            type Output = glam::$name;

            fn to_net(self) -> Self::Output {
                Self::Output::from_array(self.to_array())
            }
        }
    )*};
}

conversions!(Vec2 Vec3 Vec3A Vec4 Quat IVec2 IVec3 IVec4 UVec2 UVec3 UVec4);
