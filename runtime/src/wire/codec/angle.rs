//! Angles, which wrap instead of clamping.

use tickwire_schema::{Shape, Types};

use super::{Codec, round};
use crate::wire::{Malformed, Packer, Unpacker};

/// Sends an angle in radians as a fraction of a turn.
///
/// Any finite angle may be sent. It arrives in `-PI..PI`, and quarter turns arrive exactly. NaN
/// and the infinities are sent as zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Angle {
    bits: u32,
}

impl Angle {
    /// Divides the turn into `2^bits` steps. Panics unless `bits` is from 2 to 32.
    pub const fn with_bits(bits: u32) -> Self {
        assert!(matches!(bits, 2..=32), "an angle takes from 2 to 32 bits");
        Self { bits }
    }

    /// The steps in half a turn.
    #[inline]
    fn half_turn(self) -> f64 {
        f64::from(1_u32 << (self.bits - 1))
    }

    #[inline]
    fn sign_extend(self, word: u32) -> u32 {
        let spare = 32 - self.bits;
        ((word << spare) as i32 >> spare) as u32
    }
}

macro_rules! floats {
    ($($float:ident)*) => {$(
        impl Codec<$float> for Angle {
            fn shape(&self, types: &mut Types) -> Shape {
                if types.is_for_saves() {
                    return Shape::F64;
                }
                Shape::Angle(self.bits as u8)
            }

            #[inline]
            fn pack(&self, value: &$float, packer: &mut Packer) {
                if packer.is_lossless {
                    // Its shape does not say which float it is.
                    return packer.lossless(&f64::from(*value));
                }
                // Half a turn is the type's own `PI`, so that it wraps exactly.
                const PI: f64 = std::$float::consts::PI as f64;
                const PER_RADIAN: f64 = 1.0 / PI;
                let mut radians = f64::from(*value);
                if !(-PI..PI).contains(&radians) {
                    packer.flags.non_finite |= !radians.is_finite();
                    let turns = round(radians * (0.5 * PER_RADIAN)) as f64;
                    // Rounding to the type keeps the steps finer than its precision stable.
                    radians = f64::from((radians - turns * (2.0 * PI)) as $float);
                    if !(-2.0 * PI..2.0 * PI).contains(&radians) {
                        radians = 0.0;
                    }
                }
                let steps = round(radians * PER_RADIAN * self.half_turn());
                packer.word(self.sign_extend(steps as u32));
            }

            #[inline]
            fn unpack(&self, unpacker: &mut Unpacker<'_>) -> Result<$float, Malformed> {
                const PI: $float = std::$float::consts::PI;
                if unpacker.is_lossless {
                    return Ok(unpacker.lossless::<f64>()? as $float);
                }
                let word = unpacker.word()?;
                if word != self.sign_extend(word) {
                    return Err(Malformed::OUT_OF_RANGE);
                }
                let half_turns = f64::from(word as i32) / self.half_turn();
                let radians = (half_turns * f64::from(PI)) as $float;
                Ok(if radians < PI { radians } else { -PI })
            }

            #[inline]
            fn approach(&self, from: &$float, to: &mut $float) {
                const TAU: $float = std::$float::consts::TAU;
                *to -= ((*to - from) / TAU).round() * TAU;
            }
        }
    )*};
}

floats!(f32 f64);
