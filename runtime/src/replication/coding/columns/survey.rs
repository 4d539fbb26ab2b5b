//! Works out the residuals of four lanes at once, and what each way of coding them would take.
//!
//! Logarithms are read off the exponent of a float, since vectors cannot count leading zeros.

use std::array::from_fn;

use wide::{
    bytemuck::{cast, cast_slice},
    f32x4, i32x4,
};

use super::{Column, Prediction};
use crate::{
    protocol::{SLOTS, Slots, each_slot},
    replication::BlockSnapshot,
    wire::Lane,
};

pub(super) const QUAD: usize = 4;
const ZERO: i32x4 = i32x4::splat(0);
/// Whether a column is sloped is judged by about this many of its rows.
const SAMPLE: usize = 12;

/// The scratch memory for costing four columns at once, with SIMD.
pub(super) struct Survey {
    /// The first `count` of each array are in use.
    slots: [u16; SLOTS],
    count: usize,
    /// The zigzag codes of the residuals, and each of them and a half as a float.
    codes: [i32x4; SLOTS],
    floats: [f32x4; SLOTS],
    /// How many lanes a row has.
    stride: u32,
}

impl Default for Survey {
    fn default() -> Self {
        Self {
            slots: [0; SLOTS],
            count: 0,
            codes: [ZERO; SLOTS],
            floats: [f32x4::splat(0.0); SLOTS],
            stride: 0,
        }
    }
}

impl Survey {
    /// Takes up some rows of so many `lanes`.
    #[inline]
    pub(super) fn select(&mut self, rows: Slots, lanes: usize) {
        (self.count, self.stride) = (rows.count_ones() as usize, lanes as u32);
        for (place, slot) in self.slots.iter_mut().zip(each_slot(rows)) {
            *place = slot as u16;
        }
    }

    /// Which of the four lanes from `lane` on differ from the base in any row, a bit each.
    #[inline]
    pub(super) fn differing(
        &self,
        frame: &BlockSnapshot,
        base: Option<&BlockSnapshot>,
        lane: usize,
    ) -> u64 {
        let (now, slots) = (self.quads(frame, lane), self.slots[..self.count].iter());
        let any = match base.map(|base| self.quads(base, lane)) {
            Some(then) => slots.fold(ZERO, |any, &slot| any | (now.of(slot) ^ then.of(slot))),
            None => slots.fold(ZERO, |any, &slot| any | now.of(slot)),
        };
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
        let wrap = Wrap::new(from_fn(|n| lanes.get(n).map_or(32, |it| it.bits)));
        let now = self.quads(frame, first);
        let Some(then) = prediction.base.map(|base| self.quads(base, first)) else {
            return self.cost(ZERO, move |slot| wrap.of(now.of(slot)));
        };
        let Some(slope) = prediction.slope else {
            return self.cost(ZERO, move |slot| wrap.of(now.of(slot) - then.of(slot)));
        };
        let mut sloped = Sloped {
            frames: [now, then, self.quads(slope.older, first)],
            rows: slope.rows,
            factor: i32x4::splat(slope.factor),
            rounding: i32x4::splat(slope.rounding()),
            shift: slope.shift,
            wrap,
        };
        // An odd step does not fall in with a pattern of twos or fours.
        let sample = self.slots[..self.count]
            .iter()
            .step_by((self.count / SAMPLE) | 1);
        let saving = sample.fold(ZERO, |sum, &slot| {
            let [held, sloped] = sloped.residuals(slot);
            sum + exponent(float(held)) - exponent(float(sloped))
        });
        let picks = is_negative(ZERO - saving);
        sloped.factor &= picks;
        self.cost(picks, move |slot| sloped.residuals(slot)[1])
    }

    /// By row, the zigzag codes of the four lanes that were last measured.
    #[inline]
    pub(super) fn residuals(&self) -> &[[u32; QUAD]] {
        cast_slice(&self.codes[..self.count])
    }

    #[inline(always)]
    fn quads<'a>(&self, frame: &'a BlockSnapshot, lane: usize) -> Quads<'a> {
        Quads(frame.words().get(lane..).unwrap_or_default(), self.stride)
    }

    /// Keeps each row's `residual`, and costs the ways of coding them. The lanes that it `picks` are sloped.
    #[inline(always)]
    fn cost(&mut self, picks: i32x4, residual: impl Fn(u16) -> i32x4) -> [Column; QUAD] {
        let (count, one) = (i32x4::splat(self.count as i32), f32x4::splat(1.0));
        let (mut all, mut lengths, mut nonzero) = (ZERO, count, count);
        let places = self.codes.iter_mut().zip(&mut self.floats);
        for (&slot, (code, kept)) in self.slots[..self.count].iter().zip(places) {
            let residual = residual(slot);
            (*code, *kept) = (
                (residual + residual) ^ is_negative(residual),
                float(residual),
            );
            all |= *code;
            lengths += exponent(*kept);
            nonzero += residual.simd_eq(ZERO);
        }
        lengths -= count * EXPONENT_BIAS;

        // A value `v` takes `2 log2(v + 2^k) + 1 - k` bits, and a sparse one is sent less one.
        let half = f32x4::splat(0.5);
        let order = |count: i32x4| {
            let mean = f32x4::from_i32x4(lengths) / f32x4::from_i32x4(count).fast_max(one);
            (mean - half).fast_min(f32x4::splat(31.0)).fast_trunc_int()
        };
        let (dense, sparse) = (order(count), order(nonzero));
        let (dense_bias, sparse_bias) = (exp2(dense) - half, exp2(sparse) - half - one);
        // The zeros are in the second sum too, each as the same amount.
        let zero_log = exponent(half + sparse_bias);
        let mut dense_logs = ZERO - count * EXPONENT_BIAS;
        let mut sparse_logs = ZERO - nonzero * EXPONENT_BIAS - (count - nonzero) * zero_log;
        for &float in &self.floats[..self.count] {
            dense_logs += exponent(float + dense_bias);
            sparse_logs += exponent(float + sparse_bias);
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
}

/// A frame's words from some lane on, and how many lanes a row has.
#[derive(Clone, Copy)]
struct Quads<'a>(&'a [u32], u32);

impl Quads<'_> {
    /// Four words of a row. Those past its last lane mean nothing.
    #[inline(always)]
    fn of(self, slot: u16) -> i32x4 {
        let start = usize::from(slot) * self.1 as usize;
        cast::<[u32; QUAD], _>(
            self.0[start..start + QUAD]
                .try_into()
                .expect("it is four long"),
        )
    }
}

/// Sign-extends words from their lanes' widths. It has each lane's highest bit, and all its bits.
#[derive(Clone, Copy)]
pub(super) struct Wrap(i32x4, i32x4);

impl Wrap {
    pub(super) fn new(bits: [u8; QUAD]) -> Self {
        let half = i32x4::from_array(bits.map(|it| 1 << (it - 1)));
        Self(half, half + half - i32x4::splat(1))
    }

    #[inline(always)]
    pub(super) fn of(self, words: i32x4) -> i32x4 {
        ((words + self.0) & self.1) - self.0
    }
}

/// Four lanes of a frame, its base and the one before that, with their [`Slope`](super::Slope).
#[derive(Clone, Copy)]
struct Sloped<'a> {
    frames: [Quads<'a>; 3],
    rows: Slots,
    factor: i32x4,
    rounding: i32x4,
    shift: u32,
    wrap: Wrap,
}

impl Sloped<'_> {
    /// A row's residuals from the base, and from the slope.
    #[inline(always)]
    fn residuals(&self, slot: u16) -> [i32x4; 2] {
        let [now, then, older] = self.frames;
        let (now, then) = (now.of(slot), then.of(slot));
        let older = if self.rows >> slot & 1 == 1 {
            older.of(slot)
        } else {
            then
        };
        let step = (self.wrap.of(then - older) * self.factor + self.rounding) >> self.shift;
        [self.wrap.of(now - then), self.wrap.of(now - then - step)]
    }
}

/// All ones where it is, and else zero.
#[inline(always)]
fn is_negative(value: i32x4) -> i32x4 {
    value >> 31_u32
}

/// A residual's zigzag code, and a half. Its logarithm is one under that code's length.
#[inline(always)]
fn float(residual: i32x4) -> f32x4 {
    let residual = f32x4::from_i32x4(residual);
    (residual + residual + f32x4::splat(0.5)).abs()
}

const MANTISSA_BITS: u32 = f32::MANTISSA_DIGITS - 1;
const EXPONENT_BIAS: i32x4 = i32x4::splat(f32::MAX_EXP - 1);

/// The logarithm of a number that is not negative, rounded down, and the bias.
#[inline(always)]
fn exponent(value: f32x4) -> i32x4 {
    cast::<_, i32x4>(value) >> MANTISSA_BITS
}

#[inline(always)]
fn exp2(power: i32x4) -> f32x4 {
    cast((power + EXPONENT_BIAS) << MANTISSA_BITS)
}
