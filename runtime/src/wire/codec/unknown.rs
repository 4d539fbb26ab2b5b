//! The codec of a field whose options have a mistake.

use tickwire_schema::{Shape, Types};

use super::Codec;
use crate::wire::{Malformed, Packer, Unpacker};

/// Suits every type, so that the mistake is the only error. A macro names it only beside a
/// `compile_error!`, so it never runs.
pub struct Unknown;

#[diagnostic::do_not_recommend]
impl<T> Codec<T> for Unknown {
    fn shape(&self, _: &mut Types) -> Shape {
        unreachable!()
    }

    fn pack(&self, _: &T, _: &mut Packer) {
        unreachable!()
    }

    fn unpack(&self, _: &mut Unpacker<'_>) -> Result<T, Malformed> {
        unreachable!()
    }
}
