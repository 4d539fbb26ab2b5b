//! The two encodings of a predicted field.

use tickwire_schema::{Shape, Types};

use super::Codec;
use crate::wire::{Malformed, Packer, Unpacker};

/// Sends a value to observers by the first codec, and to its owner by the second, exact one.
#[derive(Debug)]
pub struct Predicted<'a, C, E>(pub &'a C, pub &'a E);

impl<T, C: Codec<T>, E: Codec<T>> Codec<T> for Predicted<'_, C, E> {
    fn shape(&self, types: &mut Types) -> Shape {
        self.0.shape(types)
    }

    #[inline]
    fn pack(&self, value: &T, packer: &mut Packer) {
        if packer.is_exact {
            self.1.pack(value, packer)
        } else {
            self.0.pack(value, packer)
        }
    }

    #[inline]
    fn unpack(&self, unpacker: &mut Unpacker<'_>) -> Result<T, Malformed> {
        if unpacker.is_exact {
            self.1.unpack(unpacker)
        } else {
            self.0.unpack(unpacker)
        }
    }

    #[inline]
    fn approach(&self, from: &T, to: &mut T) {
        self.0.approach(from, to);
    }
}
