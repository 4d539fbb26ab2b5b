//! Reads columns, and restores the words of four lanes at once.

use wide::{bytemuck::cast, i32x4};

use super::{
    PARAMETER_ORDER, Prediction,
    survey::{QUAD, Wrap},
};
use crate::{
    protocol::{SLOTS, Slots, each_slot},
    replication::{BlockSnapshot, coding::subset},
    wire::{BitReader, Lane, Malformed, Part},
};

/// The zigzag codes of four lanes' residuals, by row.
type Residuals = [[u32; QUAD]];

/// Reads what a [`ColumnWriter`](super::ColumnWriter) wrote into `frame`, whose `rows` already hold their base values.
pub(in crate::replication::coding) fn read(
    lanes: &[Lane],
    frame: &mut BlockSnapshot,
    rows: Slots,
    prediction: Prediction<'_>,
    input: &mut BitReader<'_>,
) -> Result<(), Malformed> {
    if rows == 0 {
        return Ok(());
    }
    let mut residuals = [[0; QUAD]; SLOTS];
    let residuals = &mut residuals[..rows.count_ones() as usize];
    for (group, lanes) in lanes.chunks(64).enumerate() {
        let active = subset::read(subset::first(lanes.len()), input)?;
        for (quad, lanes) in lanes.chunks(QUAD).enumerate() {
            let (first, mut columns) = (group * 64 + quad * QUAD, [None; QUAD]);
            for n in each_slot(active >> (quad * QUAD) & subset::first(QUAD)) {
                input.mark(Part::Lane(first + n));
                columns[n] = Some((lanes[n], prediction.slope.is_some() && input.bit()?));
                read_column(residuals, n % QUAD, input)?;
                input.mark(Part::Framing);
            }
            if columns.iter().any(Option::is_some) {
                restore(frame, (rows, first), columns, residuals, prediction);
            }
        }
    }
    Ok(())
}

#[inline]
fn read_column(
    residuals: &mut Residuals,
    lane: usize,
    input: &mut BitReader<'_>,
) -> Result<(), Malformed> {
    let is_sparse = input.bit()?;
    let is_golomb = is_sparse || input.bit()?;
    let parameter = input.golomb(PARAMETER_ORDER)?;
    if parameter > 32 {
        return Err(Malformed("a column is wider than a word"));
    }
    let (parameter, all) = (parameter as u32, subset::first(residuals.len()));
    let values = residuals.iter_mut().map(|row| &mut row[lane]);
    if is_sparse {
        values.for_each(|value| *value = 0);
        for index in each_slot(subset::read(all, input)?) {
            residuals[index][lane] = (input.golomb(parameter)? as u32).wrapping_add(1);
        }
        Ok(())
    } else if is_golomb {
        input.fill_golomb(values, parameter)
    } else {
        input.fill(values, parameter)
    }
}

/// Adds each prediction and residual to the four lanes from `first` on. Those that have no column, with
/// its lane and whether it is sloped, stay as they are.
#[inline]
fn restore(
    frame: &mut BlockSnapshot,
    (rows, first): (Slots, usize),
    columns: [Option<(Lane, bool)>; QUAD],
    residuals: &Residuals,
    prediction: Prediction<'_>,
) {
    let wrap = Wrap::new(columns.map(|it| it.map_or(32, |it| it.0.bits)));
    let (one, zero) = (i32x4::splat(1), i32x4::splat(0));
    let active = i32x4::from_array(columns.map(|it| -i32::from(it.is_some())));
    let sloped = i32x4::from_array(columns.map(|it| -i32::from(it.is_some_and(|it| it.1))));
    let slope = prediction.slope.filter(|_| sloped != zero);
    let (words, stride) = frame.words_mut();
    for (slot, &code) in each_slot(rows).zip(residuals) {
        let place: &mut [u32; QUAD] =
            (words[slot * stride + first..].first_chunk_mut()).expect("a frame has slack");
        let (then, code): (i32x4, i32x4) = (cast(*place), cast(code));
        let residual = ((code >> 1_u32) & i32x4::splat(i32::MAX)) ^ (zero - (code & one));
        let mut word = then + (residual & active);
        if let Some(slope) = slope.filter(|it| it.rows >> slot & 1 == 1) {
            let rise = wrap.of(then - cast::<_, i32x4>(slope.older.quad(slot, first)));
            let step = rise * i32x4::splat(slope.factor) + i32x4::splat(slope.rounding());
            word += (step >> slope.shift) & sloped;
        }
        *place = cast(wrap.of(word));
    }
}
