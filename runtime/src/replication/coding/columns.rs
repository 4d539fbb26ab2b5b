//! Codes the lanes of some rows of a frame, column by column, as residuals from a prediction.

mod read;
mod survey;

pub(super) use self::read::read;
use self::survey::{QUAD, Survey};
use super::subset;
use crate::{
    protocol::{Slots, each_slot},
    replication::BlockSnapshot,
    wire::{BitReader, BitWriter, Lane, Malformed, golomb_code, unzigzag, zigzag},
};

/// The fractional bits of the factor by which a slope is extended, unless fewer make it exact.
const SLOPE_BITS: u32 = 7;
/// A slope is extended over at most this many times the span that it was measured on.
const MAX_EXTENSION: u64 = 64;
/// The Exp-Golomb order of a column's own order or width.
const PARAMETER_ORDER: u32 = 2;
/// The bits that give the length of a lone number.
const LENGTH_BITS: u32 = 5;

/// By order and value: the Exp-Golomb code, above a byte for its length.
static SHORT_CODES: [[u32; 256]; 8] = {
    let (mut table, mut index) = ([[0; 256]; 8], 0);
    while index < 8 * 256 {
        let (code, length) = golomb_code(index as u32 % 256, index as u32 / 256);
        table[index / 256][index % 256] = (code as u32) << 8 | length;
        index += 1;
    }
    table
};

/// What both sides predict some rows from.
#[derive(Clone, Copy, Default)]
pub(crate) struct Prediction<'a> {
    /// Without it every word is predicted to be zero.
    base: Option<&'a BlockSnapshot>,
    slope: Option<Slope<'a>>,
}

/// Linear extrapolation from two acknowledged frames.
#[derive(Clone, Copy)]
struct Slope<'a> {
    older: &'a BlockSnapshot,
    /// The rows that have the same occupant in both frames.
    rows: Slots,
    /// A rise is multiplied by this, and then shifted right by that.
    factor: i32,
    shift: u32,
}

impl<'a> Prediction<'a> {
    /// Predicts the rows of `frame` from `base` and, if there is one, the frame before it.
    pub(crate) fn new(
        frame: &BlockSnapshot,
        base: &'a BlockSnapshot,
        older: Option<(&'a BlockSnapshot, Slots)>,
    ) -> Self {
        let slope = older.map(|(older, held)| {
            let span = base.tick.since(older.tick).max(1);
            let ahead = (frame.tick.since(base.tick)).min(span * MAX_EXTENSION);
            let factor = (((ahead << SLOPE_BITS) + span / 2) / span) as i32;
            let spare = factor.trailing_zeros().min(SLOPE_BITS);
            Slope {
                older,
                rows: base.same_occupants(older, held),
                factor: factor >> spare,
                shift: SLOPE_BITS - spare,
            }
        });
        let base = Some(base);
        Self { base, slope }
    }

    pub(super) fn has_slope(&self) -> bool {
        self.slope.is_some()
    }

    /// Calls `visit` with each of a row's `lanes`, from the `first` on, that differs between the two
    /// frames, and with how much further that would go.
    #[inline]
    pub(super) fn each_step(
        &self,
        slot: usize,
        first: usize,
        lanes: &[Lane],
        mut visit: impl FnMut(usize, i32),
    ) {
        let Some((base, slope)) = self
            .base
            .zip(self.slope.filter(|it| it.rows >> slot & 1 == 1))
        else {
            return;
        };
        let words = base.lanes(slot)[first..]
            .iter()
            .zip(&slope.older.lanes(slot)[first..]);
        for (n, ((then, older), &lane)) in words.zip(lanes).enumerate() {
            if then != older {
                visit(n, slope.extend(wrap(then.wrapping_sub(*older), lane)));
            }
        }
    }
}

impl Slope<'_> {
    /// How much further a word goes that has risen by this much.
    #[inline]
    fn extend(&self, rise: i32) -> i32 {
        rise.wrapping_mul(self.factor).wrapping_add(self.rounding()) >> self.shift
    }

    #[inline]
    fn rounding(&self) -> i32 {
        (1 << self.shift) >> 1
    }
}

/// Sign-extends from the lane's width, so that an angle's residual takes the short way round.
#[inline]
fn wrap(word: u32, lane: Lane) -> i32 {
    let unused = 32 - u32::from(lane.bits);
    (word << unused) as i32 >> unused
}

#[inline]
pub(crate) fn residual(word: u32, predicted: u32, lane: Lane) -> u32 {
    zigzag(wrap(word.wrapping_sub(predicted), lane))
}

#[inline]
pub(crate) fn restore(residual: u32, predicted: u32, lane: Lane) -> u32 {
    wrap(predicted.wrapping_add(unzigzag(residual) as u32), lane) as u32
}

/// Writes columns, and keeps the memory for working them out.
#[derive(Default)]
pub(crate) struct ColumnWriter(Box<Survey>);

impl ColumnWriter {
    pub(crate) fn write(
        &mut self,
        lanes: &[Lane],
        frame: &BlockSnapshot,
        rows: Slots,
        prediction: Prediction<'_>,
        out: &mut BitWriter,
    ) {
        if rows == 0 || lanes.is_empty() {
            return;
        }
        let survey = &mut *self.0;
        survey.select(rows, lanes.len());
        for (group, lanes) in lanes.chunks(64).enumerate() {
            let all = subset::first(lanes.len());
            let differing =
                |n: usize| survey.differing(frame, prediction.base, group * 64 + n) << n;
            let quads = (0..lanes.len()).step_by(QUAD);
            let active = quads.map(differing).fold(0, |set, it| set | it) & all;
            subset::write(active, all, out);
            for (quad, lanes) in lanes.chunks(QUAD).enumerate() {
                let active = active >> (quad * QUAD) & subset::first(QUAD);
                if active != 0 {
                    let columns =
                        survey.measure(frame, prediction, group * 64 + quad * QUAD, lanes);
                    for n in each_slot(active) {
                        if prediction.slope.is_some() {
                            out.bit(columns[n].is_sloped);
                        }
                        columns[n].write(survey.residuals(), n % QUAD, out);
                    }
                }
            }
        }
    }
}

/// What decides how the residuals of one lane are coded.
#[derive(Clone, Copy, Debug, Default)]
struct Column {
    /// Whether they are from the extended slope, rather than from the base itself.
    is_sloped: bool,
    count: u32,
    nonzero: u32,
    /// The length of the largest.
    width: u32,
    /// An Exp-Golomb order and the bits that it would take: for all, and for those that are not zero.
    dense: (u32, u32),
    sparse: (u32, u32),
}

impl Column {
    /// The forms are: sparse (`1`), Exp-Golomb (`01`) and fixed width (`00`).
    #[inline]
    fn write(&self, residuals: &[[u32; QUAD]], lane: usize, out: &mut BitWriter) {
        let values = residuals.iter().map(|row| row[lane]);
        let (count, nonzero, width) = (self.count, self.nonzero, self.width);
        let (dense, sparse) = (self.dense, self.sparse);
        let fixed = count * width;
        let mask_bits = || count.min(nonzero * (count / nonzero).ilog2() + 2 * nonzero) + 3;
        let is_sparse = (1..count).contains(&nonzero)
            && sparse.1 < fixed.min(dense.1)
            && mask_bits() + sparse.1 < fixed.min(dense.1);
        let (form, form_bits, parameter) = match is_sparse {
            true => (0b1, 1, sparse.0),
            false if dense.1 < fixed => (0b10, 2, dense.0),
            false => (0b00, 2, width),
        };
        let (code, code_bits) = golomb_code(parameter, PARAMETER_ORDER);
        out.bits(code << form_bits | form, code_bits + form_bits);
        if is_sparse {
            let members = values.rev().fold(0, |set, it| 2 * set + u64::from(it != 0));
            subset::write(members, subset::first(count as usize), out);
            self.write_golomb(
                each_slot(members).map(|n| residuals[n][lane] - 1),
                parameter,
                out,
            );
        } else if form != 0 {
            self.write_golomb(values, parameter, out);
        } else if width > 0 {
            out.codes(values.map(|value| (value.into(), width)));
        }
    }

    #[inline]
    fn write_golomb(&self, values: impl Iterator<Item = u32>, order: u32, out: &mut BitWriter) {
        if let Some(short) = SHORT_CODES.get(order as usize).filter(|_| self.width < 32) {
            out.codes(values.map(|value| match short.get(value as usize) {
                Some(&code) => (u64::from(code >> 8), code & 0xff),
                None => golomb_code(value, order),
            }));
        } else if 2 * self.width + 1 < 64 + order {
            out.codes(values.map(|value| golomb_code(value, order)));
        } else {
            values.for_each(|value| out.golomb(value.into(), order));
        }
    }
}

#[inline]
pub(super) fn length(value: u32) -> u32 {
    32 - value.leading_zeros()
}

/// Writes a number that is not zero: its length, and the bits below its highest.
pub(crate) fn write_lone(value: u32, out: &mut BitWriter) {
    let below = length(value) - 1;
    out.bits(below.into(), LENGTH_BITS);
    out.bits(value.into(), below);
}

pub(crate) fn read_lone(input: &mut BitReader<'_>) -> Result<u32, Malformed> {
    let below = input.bits(LENGTH_BITS)? as u32;
    Ok(1 << below | input.bits(below)? as u32)
}
