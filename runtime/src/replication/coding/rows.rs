//! Codes the lanes of a few moved rows, row by row.
//!
//! A column has a form and a parameter, which cost more than a few rows' residuals do. So here each
//! lane's code follows from its *step*: how far the slope of the two baselines would take it.

use super::{
    columns::{Prediction, length, read_lone, residual, restore, write_lone},
    subset,
};
use crate::{
    protocol::{Slots, each_slot},
    replication::BlockSnapshot,
    wire::{BitReader, BitWriter, Lane, Malformed, Part, unzigzag, zigzag},
};

/// Up to this many rows may be coded like this. A lone row always is.
pub(super) const MAX_ROWS: u32 = 12;
/// The Exp-Golomb order of the *gain*: by how many bits a residual is usually shorter than its step.
const GAIN_ORDER: u32 = 2;

/// Up to 64 lanes of one row.
struct Group {
    /// The lanes that differ between the two baselines, and their steps.
    rising: u64,
    steps: [i32; 64],
}

impl Group {
    const EMPTY: Self = Self {
        rising: 0,
        steps: [0; 64],
    };

    fn load(&mut self, prediction: Prediction<'_>, slot: usize, first: usize, lanes: &[Lane]) {
        self.rising = 0;
        prediction.each_step(slot, first, lanes, |n, step| {
            self.rising |= 1 << n;
            self.steps[n] = step;
        });
    }

    fn order(&self, n: usize, gain: i32) -> u32 {
        (length(zigzag(self.steps[n])).saturating_add_signed(gain.saturating_neg())).min(32)
    }
}

pub(super) fn write(
    lanes: &[Lane],
    [frame, base]: [&BlockSnapshot; 2],
    rows: Slots,
    prediction: Prediction<'_>,
    out: &mut BitWriter,
) {
    let (mut shortening, mut count) = (0, 0);
    for slot in each_slot(rows) {
        let (now, then) = (frame.lanes(slot), base.lanes(slot));
        prediction.each_step(slot, 0, lanes, |n, step| {
            if now[n] != then[n] {
                let residual = residual(now[n], then[n].wrapping_add_signed(step), lanes[n]);
                shortening += length(zigzag(step)) as i32 - length(residual) as i32;
                count += 1;
            }
        });
    }
    // An Exp-Golomb code is shortest when its order is one under the usual length.
    let gain = (shortening + count).div_euclid(count.max(1));
    if prediction.has_slope() {
        out.golomb(zigzag(gain).into(), GAIN_ORDER);
    }
    let mut group = Group::EMPTY;
    for slot in each_slot(rows) {
        for (first, lanes) in (0..).step_by(64).zip(lanes.chunks(64)) {
            group.load(prediction, slot, first, lanes);
            let (now, then) = (&frame.lanes(slot)[first..], &base.lanes(slot)[first..]);
            let changed =
                (0..lanes.len()).fold(0, |set, n| set | u64::from(now[n] != then[n]) << n);
            for part in [group.rising, subset::first(lanes.len()) & !group.rising] {
                subset::write(changed & part, part, out);
            }
            for n in each_slot(changed) {
                if group.rising >> n & 1 == 1 {
                    let predicted = then[n].wrapping_add_signed(group.steps[n]);
                    out.golomb(
                        residual(now[n], predicted, lanes[n]).into(),
                        group.order(n, gain),
                    );
                } else {
                    write_lone(residual(now[n], then[n], lanes[n]), out);
                }
            }
        }
    }
}

/// Reads into `frame`, whose `rows` already hold their base values.
pub(super) fn read(
    lanes: &[Lane],
    frame: &mut BlockSnapshot,
    rows: Slots,
    prediction: Prediction<'_>,
    input: &mut BitReader<'_>,
) -> Result<(), Malformed> {
    let gain = match prediction.has_slope() {
        true => unzigzag(input.golomb_u32(GAIN_ORDER)?),
        false => 0,
    };
    let (mut group, (words, stride)) = (Group::EMPTY, frame.words_mut());
    for slot in each_slot(rows) {
        for (first, lanes) in (0..).step_by(64).zip(lanes.chunks(64)) {
            group.load(prediction, slot, first, lanes);
            let still = subset::first(lanes.len()) & !group.rising;
            for n in each_slot(subset::read(group.rising, input)? | subset::read(still, input)?) {
                input.mark(Part::Lane(first + n));
                let (residual, step) = match group.rising >> n & 1 == 1 {
                    true => (input.golomb_u32(group.order(n, gain))?, group.steps[n]),
                    false => (read_lone(input)?, 0),
                };
                let word = &mut words[slot * stride + first + n];
                *word = restore(residual, word.wrapping_add_signed(step), lanes[n]);
            }
            input.mark(Part::Framing);
        }
    }
    Ok(())
}
