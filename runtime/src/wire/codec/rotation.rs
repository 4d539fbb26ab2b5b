//! Unit quaternions, as their three smallest components.

use std::{
    array,
    f64::consts::{FRAC_1_SQRT_2, SQRT_2},
};

use glam::Quat;
use tickwire_schema::{Shape, Types};

use super::{Codec, round};
use crate::wire::{Malformed, Packer, Unpacker};

/// How far a squared length may be from 1 before the quaternion is normalised. A decoded one is
/// always within it, and so packs to the words that it came from.
const UNIT_TOLERANCE: f64 = 1e-6;

/// Sends a [`Quat`] in `2 + 3 * bits` bits: which component is largest, and the other three.
///
/// The identity arrives exactly. A quaternion may arrive negated, which is the same rotation, and
/// always arrives normalised. One that is zero or not finite is sent as the identity.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rotation {
    bits: u32,
}

impl Rotation {
    /// Uses `bits` bits for each component. Panics unless `bits` is from 2 to 24.
    pub const fn with_bits(bits: u32) -> Self {
        assert!(
            matches!(bits, 2..=24),
            "a rotation takes from 2 to 24 bits a component"
        );
        Self { bits }
    }

    /// The steps from zero to `1 / sqrt(2)`, the most that any but the largest component can be.
    #[inline]
    fn reach(self) -> i64 {
        (1 << (self.bits - 1)) - 1
    }

    /// The square of the largest component, in steps. It is negative for no real rotation.
    #[inline]
    fn remainder(self, steps: [i64; 3]) -> i64 {
        2 * self.reach().pow(2) - steps.iter().map(|step| step * step).sum::<i64>()
    }

    /// The components, in the order w, x, y, z.
    #[inline(always)]
    fn decode(self, largest: usize, steps: [i64; 3]) -> [f32; 4] {
        let step = FRAC_1_SQRT_2 / self.reach() as f64;
        let scale = |steps: f64| (steps * step) as f32;
        let mut parts = [scale((self.remainder(steps).max(0) as f64).sqrt()); 4];
        for (slot, step) in steps.into_iter().enumerate() {
            parts[other(largest, slot)] = scale(step as f64);
        }
        parts
    }

    /// Shrinks components that rounding has lifted past the largest. Otherwise packing the decoded
    /// value would leave out another component, and give another value.
    #[cold]
    fn settle(self, largest: usize, steps: &mut [i64; 3]) {
        loop {
            let rival = index_of_largest(self.decode(largest, *steps).map(f64::from));
            if rival == largest {
                return;
            }
            let step = &mut steps[rival - usize::from(rival > largest)];
            *step -= step.signum();
        }
    }
}

/// The component that is sent in `slot` when `largest` is left out.
#[inline]
fn other(largest: usize, slot: usize) -> usize {
    slot + usize::from(slot >= largest)
}

/// The first of the components with the greatest magnitude.
#[inline]
fn index_of_largest(parts: [f64; 4]) -> usize {
    (1..4).fold(0, |best, index| {
        if parts[index].abs() > parts[best].abs() {
            index
        } else {
            best
        }
    })
}

#[cold]
fn normalise(parts: [f64; 4], length_squared: f64, packer: &mut Packer) -> [f64; 4] {
    if length_squared.is_normal() {
        return parts.map(|part| part / length_squared.sqrt());
    }
    packer.flags.clamped |= length_squared.is_finite();
    packer.flags.non_finite |= !length_squared.is_finite();
    [1.0, 0.0, 0.0, 0.0]
}

impl Codec<Quat> for Rotation {
    fn shape(&self, types: &mut Types) -> Shape {
        if types.is_for_saves() {
            return <Quat as crate::wire::Wire>::shape(types);
        }
        Shape::Rotation(self.bits as u8)
    }

    #[inline]
    fn pack(&self, value: &Quat, packer: &mut Packer) {
        if packer.is_lossless {
            return packer.lossless(value);
        }
        // With w first, the identity is all zeros.
        let mut parts = [value.w, value.x, value.y, value.z].map(f64::from);
        let length_squared: f64 = parts.iter().map(|part| part * part).sum();
        if !(-UNIT_TOLERANCE..UNIT_TOLERANCE).contains(&(length_squared - 1.0)) {
            parts = normalise(parts, length_squared, packer);
        }
        let largest = index_of_largest(parts);
        let reach = self.reach();
        let scale = (reach as f64 * SQRT_2).copysign(parts[largest]);
        let mut steps =
            array::from_fn(|slot| round(parts[other(largest, slot)] * scale).clamp(-reach, reach));
        let remainder = self.remainder(steps);
        if steps.iter().any(|step| (step.abs() + 1).pow(2) > remainder) {
            self.settle(largest, &mut steps);
        }
        packer.word(largest as u32);
        steps.into_iter().for_each(|step| packer.word(step as u32));
    }

    #[inline]
    fn unpack(&self, unpacker: &mut Unpacker<'_>) -> Result<Quat, Malformed> {
        if unpacker.is_lossless {
            return unpacker.lossless();
        }
        let largest = unpacker.word()? as usize;
        let words = [unpacker.word()?, unpacker.word()?, unpacker.word()?];
        let steps = words.map(|word| i64::from(word as i32));
        let in_range = largest < 4 && steps.iter().all(|step| step.abs() <= self.reach());
        if !in_range || self.remainder(steps) < 0 {
            return Err(Malformed("a rotation is not a unit quaternion"));
        }
        let [w, x, y, z] = self.decode(largest, steps);
        Ok(Quat::from_xyzw(x, y, z, w))
    }
}
