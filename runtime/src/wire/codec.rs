//! Ways to send a value other than as it is.
//!
//! A codec is a constant. Name one in `net.toml`, or in code:
//!
//! ```
//! use tickwire::codec::{Angle, Ranged, Vector};
//!
//! const POSITION: Vector<3> = Vector::new(Ranged::with_step(-512.0, 512.0, 0.005));
//! const HEADING: Angle = Angle::with_bits(12);
//! ```
//!
//! Each numeric codec also applies to an `Option`, a `Vec` or an array of what it takes.

mod angle;
mod placed;
mod predicted;
mod ranged;
mod rotation;
mod serde;
#[cfg(test)]
mod tests;
mod unknown;
mod vector;

use tickwire_schema::{Shape, Types};

pub(crate) use self::serde::{from_bytes, saved, to_bytes, to_checked_bytes, to_comparable_bytes};
pub use self::{angle::Angle, ranged::Ranged, rotation::Rotation, serde::Serde, vector::Vector};
#[doc(hidden)]
pub use self::{placed::Placed, predicted::Predicted, unknown::Unknown};
use super::{
    Malformed, Packer, Unpacker, Wire,
    values::{pack_list, pack_option, unpack_array, unpack_list, unpack_option},
};

/// A way to send values of type `T`.
#[diagnostic::on_unimplemented(
    message = "the codec `{Self}` cannot send a `{T}`",
    label = "this type does not suit its codec",
    note = "a range takes numbers and float vectors, a vector codec takes float vectors of its \
            own length, an angle takes floats and a rotation takes quaternions"
)]
pub trait Codec<T> {
    /// The layout of the words. Structs and enums that it mentions are added to `types`.
    #[doc(hidden)]
    fn shape(&self, types: &mut Types) -> Shape;

    /// Appends the value's words.
    #[doc(hidden)]
    fn pack(&self, value: &T, packer: &mut Packer);

    /// Builds a value from the next words, which may come from anyone.
    #[doc(hidden)]
    fn unpack(&self, unpacker: &mut Unpacker<'_>) -> Result<T, Malformed>;

    /// Where several values mean the same, makes `to` the one that is nearest to `from`.
    #[doc(hidden)]
    #[inline]
    fn approach(&self, _from: &T, _to: &mut T) {}
}

/// Sends any [`Wire`] type as it is. This is the codec of a field that names none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Plain;

impl<T: Wire> Codec<T> for Plain {
    fn shape(&self, types: &mut Types) -> Shape {
        T::shape(types)
    }

    #[inline]
    fn pack(&self, value: &T, packer: &mut Packer) {
        value.pack(packer);
    }

    #[inline]
    fn unpack(&self, unpacker: &mut Unpacker<'_>) -> Result<T, Malformed> {
        T::unpack(unpacker)
    }
}

/// Lets a codec reach the values inside options, lists and arrays.
macro_rules! through_containers {
    ($([$($generics:tt)*] $codec:ty;)*) => {$(
        impl<T, $($generics)*> Codec<Option<T>> for $codec where Self: Codec<T> {
            fn shape(&self, types: &mut Types) -> Shape {
                Shape::Option(Box::new(Codec::<T>::shape(self, types)))
            }

            #[inline]
            fn pack(&self, value: &Option<T>, packer: &mut Packer) {
                pack_option(value.as_ref(), packer, |value, packer| self.pack(value, packer));
            }

            #[inline]
            fn unpack(&self, unpacker: &mut Unpacker<'_>) -> Result<Option<T>, Malformed> {
                unpack_option(unpacker, |unpacker| Codec::<T>::unpack(self, unpacker))
            }

            fn approach(&self, from: &Option<T>, to: &mut Option<T>) {
                from.iter().zip(to).for_each(|(from, to)| self.approach(from, to));
            }
        }

        impl<T, $($generics)*> Codec<Vec<T>> for $codec where Self: Codec<T> {
            fn shape(&self, types: &mut Types) -> Shape {
                Shape::List(Box::new(Codec::<T>::shape(self, types)))
            }

            #[inline]
            fn pack(&self, values: &Vec<T>, packer: &mut Packer) {
                pack_list(values.iter(), packer, |value, packer| self.pack(value, packer));
            }

            #[inline]
            fn unpack(&self, unpacker: &mut Unpacker<'_>) -> Result<Vec<T>, Malformed> {
                unpack_list(unpacker, |unpacker| Codec::<T>::unpack(self, unpacker))
            }

            fn approach(&self, from: &Vec<T>, to: &mut Vec<T>) {
                from.iter().zip(to).for_each(|(from, to)| self.approach(from, to));
            }
        }

        impl<T, const LEN: usize, $($generics)*> Codec<[T; LEN]> for $codec where Self: Codec<T> {
            fn shape(&self, types: &mut Types) -> Shape {
                Shape::Array(Box::new(Codec::<T>::shape(self, types)), LEN)
            }

            #[inline]
            fn pack(&self, values: &[T; LEN], packer: &mut Packer) {
                values.iter().for_each(|value| self.pack(value, packer));
            }

            #[inline]
            fn unpack(&self, unpacker: &mut Unpacker<'_>) -> Result<[T; LEN], Malformed> {
                unpack_array(unpacker, |unpacker| Codec::<T>::unpack(self, unpacker))
            }

            fn approach(&self, from: &[T; LEN], to: &mut [T; LEN]) {
                from.iter().zip(to).for_each(|(from, to)| self.approach(from, to));
            }
        }
    )*};
}

through_containers! {
    [] Ranged;
    [] Angle;
    [] Rotation;
    [const N: usize] Vector<N>;
}

/// The nearest integer, with no call into the maths library.
#[inline]
fn round(value: f64) -> i64 {
    (value + 0.5_f64.copysign(value)) as i64
}
