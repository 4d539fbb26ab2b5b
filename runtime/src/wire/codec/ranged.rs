//! Numbers in a known range, at a fixed precision.

use tickwire_schema::{Grid, Shape, Types};

use super::{Codec, round};
use crate::wire::{Malformed, Packer, Unpacker, Wire};

/// Sends a number, or each component of a float vector, as a whole number of steps.
///
/// Both ends of the range arrive exactly, and so does zero if it is inside. Any other value is off
/// by at most half a step. A value outside the range is clamped, and NaN is sent as zero or the
/// end nearest to it. For an integer the step is at least 1.
///
/// Bad parameters panic, which in a constant is a compile error.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ranged {
    floats: Scale,
    /// The same range shrunk to whole numbers, if it holds any.
    integers: Option<Scale>,
}

impl Ranged {
    /// Values in `min..=max`, `step` apart.
    ///
    /// # Panics
    ///
    /// Unless the range is finite and rises, the step is above zero, and there are at most 2^32 values.
    #[track_caller]
    pub const fn with_step(min: f64, max: f64, step: f64) -> Self {
        check_range(min, max);
        assert!(
            step.is_normal() && step > 0.0,
            "a codec's step must be a finite number above zero"
        );
        let floats = Scale::new(min, max, step);
        assert!(
            floats.grid.span() <= u32::MAX as u64,
            "a codec holds at most 2^32 values: use a larger step or a smaller range"
        );
        let integers = if min.ceil() <= max.floor() {
            Some(Scale::new(min.ceil(), max.floor(), step.max(1.0)))
        } else {
            None
        };
        Self { floats, integers }
    }

    /// Values in `min..=max`, with the finest step that fits in `bits` bits.
    ///
    /// # Panics
    ///
    /// Unless the range is finite and rises, and `bits` is from 1 to 32. A range around zero needs 2.
    #[track_caller]
    pub const fn with_bits(min: f64, max: f64, bits: u32) -> Self {
        check_range(min, max);
        assert!(matches!(bits, 1..=32), "a range takes from 1 to 32 bits");
        let steps = ((1_u64 << bits) - 1) as f64;
        if min >= 0.0 || max <= 0.0 {
            return Self::with_step(min, max, (max - min) / steps);
        }
        assert!(
            bits > 1,
            "a range around zero needs at least 2 bits, to hold zero and both ends"
        );
        // Zero is a point, so each side gets a whole number of steps. Try both roundings.
        let below = steps * (-min / (max - min));
        let fewer = step_for_split(min, max, steps, below.floor());
        let more = step_for_split(min, max, steps, below.ceil());
        Self::with_step(min, max, fewer.min(more))
    }

    /// The whole numbers in `min..=max`.
    ///
    /// # Panics
    ///
    /// As for [`with_step`](Self::with_step).
    #[track_caller]
    pub const fn whole(min: f64, max: f64) -> Self {
        Self::with_step(min, max, 1.0)
    }

    /// The codec whose shape has this grid.
    pub(crate) fn on(grid: Grid) -> Self {
        let scale = Scale::new(grid.min(), grid.max(), grid.step());
        Self {
            floats: scale,
            integers: Some(scale),
        }
    }

    #[inline]
    fn integers(&self) -> &Scale {
        (self.integers.as_ref()).expect("an integer's range must include a whole number")
    }
}

#[track_caller]
const fn check_range(min: f64, max: f64) {
    assert!((max - min).is_finite(), "a codec's range must be finite");
    assert!(
        min < max,
        "a codec's range goes from its lower end to its higher end"
    );
}

/// The step at which `below` of the `steps` reach `min` and the others reach `max`.
const fn step_for_split(min: f64, max: f64, steps: f64, below: f64) -> f64 {
    let below = below.clamp(1.0, steps - 1.0);
    (-min / below).max(max / (steps - below))
}

/// A grid, ready to quantise without dividing.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Scale {
    grid: Grid,
    per_unit: f64,
}

impl Scale {
    const fn new(min: f64, max: f64, step: f64) -> Self {
        Self {
            grid: Grid::new(min, max, step),
            per_unit: 1.0 / step,
        }
    }

    /// Packs `value`. The ends are given as its own type rounds them, so that `0.1_f32` is inside
    /// a range that ends at `0.1`.
    #[inline]
    fn pack(&self, value: f64, min: f64, max: f64, packer: &mut Packer) {
        let grid = &self.grid;
        let index = if value > min && value < max {
            let nearest = round((value - grid.origin()) * self.per_unit);
            nearest.max(grid.first()).min(grid.last())
        } else if packer.is_unbounded && value.is_finite() && value != min && value != max {
            self.index_beyond(value, packer)
        } else {
            packer.flags.clamped |= value < min || value > max;
            packer.flags.non_finite |= !value.is_finite();
            if value <= min {
                grid.first()
            } else if value >= max {
                grid.last()
            } else {
                0
            }
        };
        packer.word(index as u32);
    }

    #[inline]
    fn unpack(&self, unpacker: &mut Unpacker<'_>) -> Result<f64, Malformed> {
        let grid = &self.grid;
        let word = unpacker.word()?;
        let offset = word.wrapping_sub(grid.first() as u32);
        if u64::from(offset) <= grid.span() {
            Ok(grid.value(grid.first() + i64::from(offset)))
        } else if unpacker.is_unbounded {
            let from_middle = word.wrapping_sub(self.middle() as u32).cast_signed();
            Ok(grid.origin() + (self.middle() + i64::from(from_middle)) as f64 * grid.step())
        } else {
            Err(Malformed::OUT_OF_RANGE)
        }
    }

    /// The nearest point of the grid, carried on past its ends for as far as a word reaches.
    fn index_beyond(&self, value: f64, packer: &mut Packer) -> i64 {
        let nearest = round((value - self.grid.origin()) * self.per_unit);
        let [lowest, highest] = [i32::MIN, i32::MAX].map(|end| self.middle() + i64::from(end));
        packer.flags.clamped |= !(lowest..=highest).contains(&nearest);
        nearest.clamp(lowest, highest)
    }

    fn middle(&self) -> i64 {
        (self.grid.first() + self.grid.last() + 1) >> 1
    }
}

macro_rules! floats {
    ($($float:ty: $shape:expr;)*) => {$(
        impl Codec<$float> for Ranged {
            fn shape(&self, types: &mut Types) -> Shape {
                if types.is_for_saves() {
                    return <$float as Wire>::shape(types);
                }
                $shape(self.floats.grid)
            }

            #[inline]
            fn pack(&self, value: &$float, packer: &mut Packer) {
                if packer.is_lossless {
                    return packer.lossless(value);
                }
                let narrow = |end: f64| f64::from((end as $float).clamp(<$float>::MIN, <$float>::MAX));
                let grid = &self.floats.grid;
                self.floats.pack(f64::from(*value), narrow(grid.min()), narrow(grid.max()), packer);
            }

            #[inline]
            fn unpack(&self, unpacker: &mut Unpacker<'_>) -> Result<$float, Malformed> {
                if unpacker.is_lossless {
                    return unpacker.lossless();
                }
                // A range may be wider than the type, and must still never give an infinity.
                Ok((self.floats.unpack(unpacker)? as $float).clamp(<$float>::MIN, <$float>::MAX))
            }
        }
    )*};
}

floats! {
    f32: Shape::Ranged;
    f64: |grid| Shape::RangedAs(Box::new(Shape::F64), grid);
}

macro_rules! integers {
    ($($integer:ty)*) => {$(
        impl Codec<$integer> for Ranged {
            fn shape(&self, types: &mut Types) -> Shape {
                match <$integer as Wire>::shape(types) {
                    shape if types.is_for_saves() => shape,
                    shape => Shape::RangedAs(Box::new(shape), self.integers().grid),
                }
            }

            #[inline]
            fn pack(&self, value: &$integer, packer: &mut Packer) {
                if packer.is_lossless {
                    return packer.lossless(value);
                }
                let scale = self.integers();
                scale.pack(*value as f64, scale.grid.min(), scale.grid.max(), packer);
            }

            #[inline]
            fn unpack(&self, unpacker: &mut Unpacker<'_>) -> Result<$integer, Malformed> {
                if unpacker.is_lossless {
                    return unpacker.lossless();
                }
                Ok(self.integers().unpack(unpacker)?.round() as $integer)
            }
        }
    )*};
}

integers!(u8 u16 u32 u64 u128 usize i8 i16 i32 i64 i128 isize);
