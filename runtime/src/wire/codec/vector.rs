//! A range applied to each component of a float vector.

use tickwire_schema::{Shape, Types};

use super::{Codec, Ranged};
use crate::wire::{Malformed, Packer, Unpacker};

/// Sends each component of an `N`-component float vector, or of an `[f32; N]`, in one range.
///
/// It sends the same bits as its [`Ranged`], but using it on any other type does not compile.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Vector<const N: usize>(Ranged);

impl<const N: usize> Vector<N> {
    /// A vector whose components are each sent by `component`.
    ///
    /// # Panics
    ///
    /// Unless `N` is from 1 to 255.
    pub const fn new(component: Ranged) -> Self {
        assert!(N >= 1 && N <= 255, "a vector has from 1 to 255 components");
        Self(component)
    }
}

impl<const N: usize> Codec<[f32; N]> for Vector<N> {
    fn shape(&self, types: &mut Types) -> Shape {
        Shape::Vector(Box::new(Codec::<f32>::shape(&self.0, types)), N as u8)
    }

    #[inline]
    fn pack(&self, value: &[f32; N], packer: &mut Packer) {
        self.0.pack(value, packer);
    }

    #[inline]
    fn unpack(&self, unpacker: &mut Unpacker<'_>) -> Result<[f32; N], Malformed> {
        self.0.unpack(unpacker)
    }
}

macro_rules! vectors {
    ($($name:ident: [$float:ty; $count:literal],)*) => {$(
        impl Codec<glam::$name> for Ranged {
            fn shape(&self, types: &mut Types) -> Shape {
                Shape::Vector(Box::new(Codec::<$float>::shape(self, types)), $count)
            }

            #[inline]
            fn pack(&self, value: &glam::$name, packer: &mut Packer) {
                self.pack(&value.to_array(), packer);
            }

            #[inline]
            fn unpack(&self, unpacker: &mut Unpacker<'_>) -> Result<glam::$name, Malformed> {
                self.unpack(unpacker).map(glam::$name::from_array)
            }
        }

        impl Codec<glam::$name> for Vector<$count> {
            fn shape(&self, types: &mut Types) -> Shape {
                Codec::<glam::$name>::shape(&self.0, types)
            }

            #[inline]
            fn pack(&self, value: &glam::$name, packer: &mut Packer) {
                self.0.pack(value, packer);
            }

            #[inline]
            fn unpack(&self, unpacker: &mut Unpacker<'_>) -> Result<glam::$name, Malformed> {
                self.0.unpack(unpacker)
            }
        }
    )*};
}

vectors! {
    Vec2: [f32; 2],
    Vec3: [f32; 3],
    Vec3A: [f32; 3],
    Vec4: [f32; 4],
    DVec2: [f64; 2],
    DVec3: [f64; 3],
    DVec4: [f64; 4],
}
