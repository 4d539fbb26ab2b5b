//! Numbers, text and time.

use std::time::Duration;

use tickwire_schema::{Shape, Types};

use crate::wire::{
    Malformed, Packer, Unpacker, Wire,
    float::{double, single},
};

const NANOS_PER_SECOND: u32 = 1_000_000_000;

/// Integers that are widened to `$wide` and take as many words as it has.
macro_rules! integers {
    ($($integer:ty as $wide:ty: $shape:expr;)*) => {$(
        impl Wire for $integer {
            fn shape(_: &mut Types) -> Shape {
                $shape
            }

            #[inline]
            fn pack(&self, packer: &mut Packer) {
                for word in 0..<$wide>::BITS / 32 {
                    packer.word((*self as $wide >> (32 * word)) as u32);
                }
            }

            #[inline]
            fn unpack(unpacker: &mut Unpacker<'_>) -> Result<Self, Malformed> {
                let mut wide: $wide = 0;
                for word in 0..<$wide>::BITS / 32 {
                    wide |= (unpacker.word()? as $wide) << (32 * word);
                }
                Self::try_from(wide).map_err(|_| Malformed::OUT_OF_RANGE)
            }
        }
    )*};
}

integers! {
    u8 as u32: Shape::Unsigned(8);
    u16 as u32: Shape::Unsigned(16);
    u32 as u32: Shape::Unsigned(32);
    u64 as u64: Shape::Unsigned(64);
    u128 as u128: Shape::Unsigned(128);
    usize as u64: Shape::Unsigned(64);
    i8 as i32: Shape::Signed(8);
    i16 as i32: Shape::Signed(16);
    i32 as i32: Shape::Signed(32);
    i64 as i64: Shape::Signed(64);
    i128 as i128: Shape::Signed(128);
    isize as i64: Shape::Signed(64);
}

macro_rules! floats {
    ($($float:ty: $mapping:ident, $shape:expr;)*) => {$(
        impl Wire for $float {
            fn shape(_: &mut Types) -> Shape {
                $shape
            }

            #[inline]
            fn pack(&self, packer: &mut Packer) {
                $mapping::encode(*self).pack(packer);
            }

            #[inline]
            fn unpack(unpacker: &mut Unpacker<'_>) -> Result<Self, Malformed> {
                let value = $mapping::decode(Wire::unpack(unpacker)?);
                if unpacker.rules().finite && !value.is_finite() {
                    return Err(Malformed::NON_FINITE);
                }
                Ok(value)
            }
        }
    )*};
}

floats! {
    f32: single, Shape::F32;
    f64: double, Shape::F64;
}

impl Wire for bool {
    fn shape(_: &mut Types) -> Shape {
        Shape::Bool
    }

    #[inline]
    fn pack(&self, packer: &mut Packer) {
        packer.word(u32::from(*self));
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_>) -> Result<Self, Malformed> {
        match unpacker.word()? {
            0 => Ok(false),
            1 => Ok(true),
            _ => Err(Malformed::OUT_OF_RANGE),
        }
    }
}

impl Wire for char {
    fn shape(_: &mut Types) -> Shape {
        Shape::Char
    }

    #[inline]
    fn pack(&self, packer: &mut Packer) {
        packer.word(u32::from(*self));
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_>) -> Result<Self, Malformed> {
        Self::from_u32(unpacker.word()?).ok_or(Malformed("a character is not Unicode"))
    }
}

impl Wire for String {
    fn shape(_: &mut Types) -> Shape {
        Shape::String
    }

    #[inline]
    fn pack(&self, packer: &mut Packer) {
        packer.bytes(self.as_bytes());
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_>) -> Result<Self, Malformed> {
        Self::from_utf8(unpacker.bytes()?).map_err(|_| Malformed("a string is not UTF-8"))
    }
}

impl Wire for Duration {
    fn shape(_: &mut Types) -> Shape {
        Shape::Tuple(vec![Shape::Unsigned(64), Shape::Unsigned(32)])
    }

    #[inline]
    fn pack(&self, packer: &mut Packer) {
        self.as_secs().pack(packer);
        self.subsec_nanos().pack(packer);
    }

    #[inline]
    fn unpack(unpacker: &mut Unpacker<'_>) -> Result<Self, Malformed> {
        match Wire::unpack(unpacker)? {
            (seconds, nanos @ ..NANOS_PER_SECOND) => Ok(Self::new(seconds, nanos)),
            _ => Err(Malformed::OUT_OF_RANGE),
        }
    }
}
