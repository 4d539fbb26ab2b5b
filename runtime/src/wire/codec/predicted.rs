//! The two encodings of a predicted field.

use tickwire_schema::{Shape, Types};

use super::Codec;
use crate::wire::{Malformed, Packer, Unpacker, Wire};

/// Sends a value to observers by a codec, and to its owner as it is.
#[derive(Debug)]
pub struct Predicted<'a, C: ?Sized>(pub &'a C);

impl<T: Wire, C: Codec<T> + ?Sized> Codec<T> for Predicted<'_, C> {
    fn shape(&self, types: &mut Types) -> Shape {
        self.0.shape(types)
    }

    #[inline]
    fn pack(&self, value: &T, packer: &mut Packer) {
        if packer.is_exact {
            value.pack(packer)
        } else {
            self.0.pack(value, packer)
        }
    }

    #[inline]
    fn unpack(&self, unpacker: &mut Unpacker<'_>) -> Result<T, Malformed> {
        if unpacker.is_exact {
            T::unpack(unpacker)
        } else {
            self.0.unpack(unpacker)
        }
    }

    #[inline]
    fn approach(&self, from: &T, to: &mut T) {
        self.0.approach(from, to);
    }
}
