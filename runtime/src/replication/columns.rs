//! Codes the lanes of some rows of a frame, column by column, as residuals from a prediction.

use super::subset;
use crate::{
    wire::{BitReader, BitWriter, Lane, Malformed, golomb_len, unzigzag, zigzag},
    world::{Frame, SLOTS, Slots, each_slot},
};

/// The fractional bits of the factor by which a slope is extended.
const SLOPE_BITS: u32 = 16;
/// A slope is extended over at most this many times the span that it was measured on.
const MAX_EXTENSION: u64 = 64;
/// The Exp-Golomb order of a column's own order or width.
const PARAMETER_ORDER: u32 = 2;
/// The bits that give the length of a lone number.
const LENGTH_BITS: u32 = 5;

/// What both sides predict some rows from.
#[derive(Clone, Copy, Default)]
pub(super) struct Prediction<'a> {
    /// Without it every word is predicted to be zero.
    base: Option<&'a Frame>,
    slope: Option<Slope<'a>>,
}

#[derive(Clone, Copy)]
struct Slope<'a> {
    older: &'a Frame,
    /// The rows that have the same occupant in both frames.
    rows: Slots,
    factor: i64,
}

impl<'a> Prediction<'a> {
    /// Predicts the rows of `frame` from `base` and, if there is one, the frame before it.
    pub(super) fn new(frame: &Frame, base: &'a Frame, older: Option<(&'a Frame, Slots)>) -> Self {
        let slope = older.map(|(older, held)| {
            let span = base.tick.since(older.tick).max(1);
            let ahead = frame
                .tick
                .since(base.tick)
                .min(span.saturating_mul(MAX_EXTENSION));
            Slope {
                older,
                rows: base.same_occupants(older, held),
                factor: ((u128::from(ahead) << SLOPE_BITS) / u128::from(span)) as i64,
            }
        });
        let base = Some(base);
        Self { base, slope }
    }

    #[inline]
    fn held(&self, slot: usize, lane: usize) -> u32 {
        self.base.map_or(0, |base| base.word(slot, lane))
    }
}

impl Slope<'_> {
    #[inline]
    fn extend(&self, held: u32, slot: usize, lane: usize, width: Lane) -> u32 {
        if self.rows >> slot & 1 == 0 {
            return held;
        }
        let rise = wrap(held.wrapping_sub(self.older.word(slot, lane)), width);
        let ahead = (i64::from(rise) * self.factor + (1 << (SLOPE_BITS - 1))) >> SLOPE_BITS;
        held.wrapping_add(ahead as u32)
    }
}

/// Sign-extends from the lane's width, so that an angle's residual takes the short way round.
#[inline]
fn wrap(word: u32, lane: Lane) -> i32 {
    let unused = 32 - u32::from(lane.bits);
    (word << unused) as i32 >> unused
}

#[inline]
pub(super) fn residual(word: u32, predicted: u32, lane: Lane) -> u32 {
    zigzag(wrap(word.wrapping_sub(predicted), lane))
}

#[inline]
pub(super) fn restore(residual: u32, predicted: u32, lane: Lane) -> u32 {
    wrap(predicted.wrapping_add(unzigzag(residual) as u32), lane) as u32
}

pub(super) fn write(
    lanes: &[Lane],
    frame: &Frame,
    rows: Slots,
    prediction: Prediction<'_>,
    out: &mut BitWriter,
) {
    if rows == 0 {
        return;
    }
    let count = rows.count_ones() as usize;
    let (mut held, mut sloped) = ([0; SLOTS], [0; SLOTS]);
    for (group, lanes) in lanes.chunks(64).enumerate() {
        let differs =
            |lane| each_slot(rows).any(|s| frame.word(s, lane) != prediction.held(s, lane));
        let active =
            (0..lanes.len()).fold(0, |set, n| set | u64::from(differs(group * 64 + n)) << n);
        subset::write(active, subset::first(lanes.len()), out);
        for n in each_slot(active) {
            let (lane, width) = (group * 64 + n, lanes[n]);
            for (index, slot) in each_slot(rows).enumerate() {
                let (word, base) = (frame.word(slot, lane), prediction.held(slot, lane));
                held[index] = residual(word, base, width);
                if let Some(slope) = &prediction.slope {
                    sloped[index] = residual(word, slope.extend(base, slot, lane, width), width);
                }
            }
            let mut column = Column::new(&held[..count]);
            if prediction.slope.is_some() {
                let other = Column::new(&sloped[..count]);
                out.bit(other.total_length < column.total_length);
                if other.total_length < column.total_length {
                    column = other;
                }
            }
            column.write(out);
        }
    }
}

/// Reads what [`write`] wrote into `frame`, whose `rows` already hold their base values.
pub(super) fn read(
    lanes: &[Lane],
    frame: &mut Frame,
    rows: Slots,
    prediction: Prediction<'_>,
    input: &mut BitReader<'_>,
) -> Result<(), Malformed> {
    if rows == 0 {
        return Ok(());
    }
    let mut residuals = [0; SLOTS];
    let residuals = &mut residuals[..rows.count_ones() as usize];
    for (group, lanes) in lanes.chunks(64).enumerate() {
        for n in each_slot(subset::read(subset::first(lanes.len()), input)?) {
            let (lane, width) = (group * 64 + n, lanes[n]);
            let slope = match prediction.slope {
                Some(slope) if input.bit()? => Some(slope),
                _ => None,
            };
            read_column(residuals, input)?;
            for (&residual, slot) in residuals.iter().zip(each_slot(rows)) {
                let base = frame.word(slot, lane);
                let predicted = slope.map_or(base, |slope| slope.extend(base, slot, lane, width));
                frame.set_word(slot, lane, restore(residual, predicted, width));
            }
        }
    }
    Ok(())
}

/// The residuals of one lane, and what decides how they are coded.
struct Column<'a> {
    values: &'a [u32],
    nonzero: u64,
    /// The sum of the values' lengths in bits.
    total_length: u32,
    /// The length of the largest.
    width: u32,
}

impl<'a> Column<'a> {
    #[inline]
    fn new(values: &'a [u32]) -> Self {
        let (mut nonzero, mut total_length, mut all) = (0, 0, 0);
        for (index, &value) in values.iter().enumerate() {
            nonzero |= u64::from(value != 0) << index;
            total_length += length(value);
            all |= value;
        }
        Self {
            values,
            nonzero,
            total_length,
            width: length(all),
        }
    }

    /// The forms are: sparse (`1`), Exp-Golomb (`01`) and fixed width (`00`).
    fn write(&self, out: &mut BitWriter) {
        let (count, nonzero) = (self.values.len() as u32, self.nonzero.count_ones());
        let order_for = |count: u32| (self.total_length * 2 / count.max(1)).saturating_sub(1) / 2;
        let (dense_order, sparse_order) = (order_for(count), order_for(nonzero));
        let fixed = count * self.width;
        let dense = self
            .values
            .iter()
            .map(|&v| golomb_len(v.into(), dense_order))
            .sum();
        let is_sparse = nonzero < count && nonzero > 0 && {
            let mask = count.min(nonzero * (count / nonzero).ilog2() + 2 * nonzero) + 3;
            let values: u32 = self
                .nonzero_values()
                .map(|v| golomb_len(v, sparse_order))
                .sum();
            mask + values < fixed.min(dense)
        };
        out.bit(is_sparse);
        if is_sparse {
            out.golomb(sparse_order.into(), PARAMETER_ORDER);
            subset::write(self.nonzero, subset::first(self.values.len()), out);
            self.nonzero_values()
                .for_each(|value| out.golomb(value, sparse_order));
        } else if dense < fixed {
            out.bit(true);
            out.golomb(dense_order.into(), PARAMETER_ORDER);
            self.values
                .iter()
                .for_each(|&value| out.golomb(value.into(), dense_order));
        } else {
            out.bit(false);
            out.golomb(self.width.into(), PARAMETER_ORDER);
            self.values
                .iter()
                .for_each(|&value| out.bits(value.into(), self.width));
        }
    }

    fn nonzero_values(&self) -> impl Iterator<Item = u64> {
        each_slot(self.nonzero).map(|index| u64::from(self.values[index] - 1))
    }
}

fn read_column(values: &mut [u32], input: &mut BitReader<'_>) -> Result<(), Malformed> {
    let is_sparse = input.bit()?;
    let is_golomb = is_sparse || input.bit()?;
    let parameter = input.golomb(PARAMETER_ORDER)?;
    if parameter > 32 {
        return Err(Malformed("a column is wider than a word"));
    }
    let parameter = parameter as u32;
    if is_sparse {
        values.fill(0);
        for index in each_slot(subset::read(subset::first(values.len()), input)?) {
            values[index] = (input.golomb(parameter)? as u32).wrapping_add(1);
        }
    } else if is_golomb {
        for value in values {
            *value = input.golomb(parameter)? as u32;
        }
    } else {
        for value in values {
            *value = input.bits(parameter)? as u32;
        }
    }
    Ok(())
}

#[inline]
fn length(value: u32) -> u32 {
    32 - value.leading_zeros()
}

/// Writes a number that is not zero: its length, and the bits below its highest.
pub(super) fn write_lone(value: u32, out: &mut BitWriter) {
    let below = length(value) - 1;
    out.bits(below.into(), LENGTH_BITS);
    out.bits(value.into(), below);
}

pub(super) fn read_lone(input: &mut BitReader<'_>) -> Result<u32, Malformed> {
    let below = input.bits(LENGTH_BITS)? as u32;
    Ok(1 << below | input.bits(below)? as u32)
}
