//! Works out the residuals of four lanes at once, and what each way of coding them would take.
//!
//! Logarithms are read off the exponent of a float, since vectors cannot count leading zeros.

use std::array::from_fn;

use wide::{bytemuck::cast, f32x4, i32x4};

use super::{Column, Prediction};
use crate::{
    protocol::{SLOTS, Slots, each_slot},
    replication::BlockSnapshot,
    wire::{Lane, zigzag},
};

pub(super) const QUAD: usize = 4;
const ZERO: i32x4 = i32x4::splat(0);

/// The scratch memory for costing four columns at once, with SIMD.
pub(super) struct Survey {
    /// The first `count` of each are in use.
    slots: [u8; SLOTS],
    count: usize,
    /// The residuals from the base, which those chosen then replace, and those from the slope.
    held: [i32x4; SLOTS],
    sloped: [i32x4; SLOTS],
}

impl Default for Survey {
    fn default() -> Self {
        Self {
            slots: [0; SLOTS],
            count: 0,
            held: [ZERO; SLOTS],
            sloped: [ZERO; SLOTS],
        }
    }
}

/// The sum of some residuals' lengths, and the count of those that are not zero.
#[derive(Clone, Copy)]
struct Tally {
    lengths: i32x4,
    nonzero: i32x4,
}

impl Tally {
    const EMPTY: Self = Self {
        lengths: ZERO,
        nonzero: ZERO,
    };

    #[inline(always)]
    fn add(&mut self, residual: i32x4) {
        let length = log2(odd(residual));
        self.lengths += length;
        self.nonzero -= is_negative(ZERO - length);
    }
}

impl Survey {
    /// Takes up some rows. Reading a word of each in every frame has their memory fetched together.
    #[inline]
    pub(super) fn select(&mut self, rows: Slots, prediction: Prediction<'_>) {
        self.count = rows.count_ones() as usize;
        let mut fetched = 0;
        for (place, slot) in self.slots.iter_mut().zip(each_slot(rows)) {
            *place = slot as u8;
            if let (Some(base), Some(slope)) = (prediction.base, prediction.slope) {
                fetched |= base.word(slot, 0);
                if slope.rows >> slot & 1 == 1 {
                    fetched |= slope.older.word(slot, 0);
                }
            }
        }
        std::hint::black_box(fetched);
    }

    /// Which of the four lanes from `lane` on differ from the base in any row, a bit each.
    #[inline]
    pub(super) fn differing(
        &self,
        frame: &BlockSnapshot,
        base: Option<&BlockSnapshot>,
        lane: usize,
    ) -> u64 {
        let mut any = ZERO;
        for &slot in &self.slots[..self.count] {
            let then = base.map_or(ZERO, |base| quad(base, slot, lane));
            any |= quad(frame, slot, lane) ^ then;
        }
        let any = any.to_array();
        (0..QUAD).fold(0, |set, n| set | u64::from(any[n] != 0) << n)
    }

    /// Measures the `lanes` from `first` on. Their [`residuals`](Self::residuals) can then be read.
    #[inline]
    pub(super) fn measure(
        &mut self,
        frame: &BlockSnapshot,
        prediction: Prediction<'_>,
        first: usize,
        lanes: &[Lane],
    ) -> [Column; QUAD] {
        let (held, sloped) = self.subtract(frame, prediction, first, lanes);
        let picks = is_negative(sloped.lengths - held.lengths);
        let pick = |held: i32x4, sloped: i32x4| held ^ ((held ^ sloped) & picks);
        let lengths = pick(held.lengths, sloped.lengths);
        let nonzero = pick(held.nonzero, sloped.nonzero);

        // A value `v` takes `2 log2(v + 2^k) + 1 - k` bits, and a sparse one is sent less one.
        let count = i32x4::splat(self.count as i32);
        let (one, half) = (f32x4::splat(1.0), f32x4::splat(0.5));
        let order = |count: i32x4| {
            let mean = f32x4::from_i32x4(lengths) / f32x4::from_i32x4(count).fast_max(one);
            (mean - half).fast_min(f32x4::splat(31.0)).fast_trunc_int()
        };
        let (dense, sparse) = (order(count), order(nonzero));
        let (dense_bias, sparse_bias) = (exp2(dense) - half, exp2(sparse) - half - one);
        let (mut all, mut dense_logs, mut sparse_logs) = (ZERO, ZERO, ZERO);
        for (chosen, &sloped) in self.held[..self.count].iter_mut().zip(&self.sloped) {
            *chosen = pick(*chosen, sloped);
            let shifted = odd(*chosen) * half;
            all |= (*chosen + *chosen) ^ is_negative(*chosen);
            dense_logs += log2(shifted + dense_bias);
            sparse_logs += log2(shifted + sparse_bias) & is_negative(*chosen | (ZERO - *chosen));
        }
        let cost = |logs: i32x4, count: i32x4, order: i32x4| logs + logs + count - count * order;
        let dense_bits = cost(dense_logs, count, dense);
        let sparse_bits = cost(sparse_logs, nonzero, sparse);
        let [picks, nonzero, all, dense_bits, dense, sparse_bits, sparse]: [[u32; QUAD]; 7] =
            cast([picks, nonzero, all, dense_bits, dense, sparse_bits, sparse]);
        from_fn(|n| Column {
            is_sloped: picks[n] != 0,
            count: self.count as u32,
            nonzero: nonzero[n],
            width: u32::BITS - all[n].leading_zeros(),
            dense: (dense[n], dense_bits[n]),
            sparse: (sparse[n], sparse_bits[n]),
        })
    }

    #[inline]
    pub(super) fn residuals(&self, lane: usize) -> impl Iterator<Item = u32> + Clone {
        (self.held[..self.count].iter()).map(move |it| zigzag(it.as_array()[lane % QUAD]))
    }

    /// Fills in both kinds of residual, and tallies each. With no slope, the tallies are the same.
    #[inline]
    fn subtract(
        &mut self,
        frame: &BlockSnapshot,
        prediction: Prediction<'_>,
        first: usize,
        lanes: &[Lane],
    ) -> (Tally, Tally) {
        let half = i32x4::from_array(from_fn(|n| {
            1 << (lanes.get(n).map_or(32, |it| it.bits) - 1)
        }));
        let mask = half + half - i32x4::splat(1);
        let wrap = |words: i32x4| ((words + half) & mask) - half;
        let (mut held_tally, mut sloped_tally) = (Tally::EMPTY, Tally::EMPTY);
        let rows =
            (self.slots[..self.count].iter()).zip(self.held.iter_mut().zip(&mut self.sloped));
        let (Some(base), Some(slope)) = (prediction.base, prediction.slope) else {
            for (&slot, (held, _)) in rows {
                let then = (prediction.base).map_or(ZERO, |base| quad(base, slot, first));
                *held = wrap(quad(frame, slot, first) - then);
                held_tally.add(*held);
            }
            return (held_tally, held_tally);
        };
        let (factor, rounding) = (i32x4::splat(slope.factor), i32x4::splat(slope.rounding()));
        for (&slot, (held, sloped)) in rows {
            let then = quad(base, slot, first);
            let older = if slope.rows >> slot & 1 == 1 {
                quad(slope.older, slot, first)
            } else {
                then
            };
            let change = quad(frame, slot, first) - then;
            *held = wrap(change);
            *sloped = wrap(change - ((wrap(then - older) * factor + rounding) >> slope.shift));
            held_tally.add(*held);
            sloped_tally.add(*sloped);
        }
        (held_tally, sloped_tally)
    }
}

#[inline(always)]
fn quad(frame: &BlockSnapshot, slot: u8, lane: usize) -> i32x4 {
    cast(frame.quad(slot.into(), lane))
}

/// All ones where it is, and else zero.
#[inline(always)]
fn is_negative(value: i32x4) -> i32x4 {
    value >> 31_u32
}

/// Twice a residual's zigzag code, and one. Its logarithm is that code's length.
#[inline(always)]
fn odd(residual: i32x4) -> f32x4 {
    (f32x4::from_i32x4(residual) * f32x4::splat(4.0) + f32x4::splat(1.0)).abs()
}

const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;
const EXPONENT_BIAS: i32x4 = i32x4::splat(f32::MAX_EXP - 1);

/// Of a positive number, rounded down.
#[inline(always)]
fn log2(value: f32x4) -> i32x4 {
    (cast::<_, i32x4>(value) >> MANTISSA_BITS) - EXPONENT_BIAS
}

#[inline(always)]
fn exp2(power: i32x4) -> f32x4 {
    cast((power + EXPONENT_BIAS) << MANTISSA_BITS)
}
