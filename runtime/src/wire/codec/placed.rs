//! The encoding of an entity's position, which a layer's offset can take past its codec's range.

use tickwire_schema::{Shape, Types};

use super::Codec;
use crate::wire::{Malformed, Packer, Unpacker};

/// Lets a ranged codec carry on past the ends of its range, with the same step.
///
/// The block coder sends differences, so a far position costs no more than a near one.
#[derive(Debug)]
pub struct Placed<'a, C: ?Sized>(pub &'a C);

impl<T, C: Codec<T> + ?Sized> Codec<T> for Placed<'_, C> {
    fn shape(&self, types: &mut Types) -> Shape {
        self.0.shape(types)
    }

    #[inline]
    fn pack(&self, value: &T, packer: &mut Packer) {
        packer.is_unbounded = packer.has_offsets;
        self.0.pack(value, packer);
        packer.is_unbounded = false;
    }

    #[inline]
    fn unpack(&self, unpacker: &mut Unpacker<'_>) -> Result<T, Malformed> {
        unpacker.is_unbounded = true;
        let value = self.0.unpack(unpacker);
        unpacker.is_unbounded = false;
        value
    }

    #[inline]
    fn approach(&self, from: &T, to: &mut T) {
        self.0.approach(from, to);
    }
}
