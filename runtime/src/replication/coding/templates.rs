//! The lanes of the last rows of one type on a stream. A new row is often much like one of them: a
//! rocket like the last rocket, or a crate that comes back into view like itself.

use std::array::from_fn;

use super::columns::{length, residual};
use crate::wire::{BitReader, BitWriter, Lane, Malformed, golomb_len};

const KEPT: usize = 32;
/// The Exp-Golomb order of a template's age.
const AGE_ORDER: u32 = 2;
/// About what a lane that differs costs, beside its residual's length.
const LANE_BITS: u32 = 8;

/// A sliding dictionary of rows, which both ends keep alike.
#[derive(Debug, Default)]
pub(super) struct Templates {
    /// For each lane, its word in a ring of rows. So one comparison serves several rows.
    lanes: Vec<[u32; KEPT]>,
    /// How many rows have been put in it.
    count: usize,
    chosen: Vec<u32>,
}

impl Templates {
    /// Says which template a `row` is coded against, if any is better than zeros, and gives it.
    pub(super) fn write(
        &mut self,
        lanes: &[Lane],
        row: &[u32],
        out: &mut BitWriter,
    ) -> Option<&[u32]> {
        // The fewest lanes that differ, and then the least age.
        let mut ranks: [u32; KEPT] =
            from_fn(|place| (self.count.wrapping_sub(place + 1) % KEPT) as u32);
        for (words, &word) in self.lanes.iter().zip(row) {
            for (rank, &other) in ranks.iter_mut().zip(words) {
                *rank += u32::from(other != word) * KEPT as u32;
            }
        }
        let age = ranks[..self.count.min(KEPT)]
            .iter()
            .min()
            .map(|&rank| rank as usize % KEPT);
        let cost = |base: &[u32]| -> u32 {
            let base = |n: usize| base.get(n).map_or(0, |&it| it);
            let differing = (0..row.len()).filter(|&n| row[n] != base(n));
            (differing.map(|n| LANE_BITS + length(residual(row[n], base(n), lanes[n])))).sum()
        };
        let age = age
            .filter(|&age| golomb_len(age as u64, AGE_ORDER) + cost(self.choose(age)) < cost(&[]));
        out.bit(age.is_some());
        out.golomb(age? as u64, AGE_ORDER);
        Some(&self.chosen)
    }

    pub(super) fn read(&mut self, input: &mut BitReader<'_>) -> Result<Option<&[u32]>, Malformed> {
        if !input.bit()? {
            return Ok(None);
        }
        match input.golomb_u32(AGE_ORDER)? as usize {
            age if age < self.count.min(KEPT) => Ok(Some(self.choose(age))),
            _ => Err(Malformed("a row is coded against one that was never sent")),
        }
    }

    /// Adds a row, in place of the oldest.
    pub(super) fn push(&mut self, row: &[u32]) {
        self.lanes.resize(row.len(), [0; KEPT]);
        for (words, &word) in self.lanes.iter_mut().zip(row) {
            words[self.count % KEPT] = word;
        }
        self.count += 1;
    }

    fn choose(&mut self, age: usize) -> &[u32] {
        let place = (self.count - 1 - age) % KEPT;
        self.chosen.clear();
        self.chosen
            .extend(self.lanes.iter().map(|words| words[place]));
        &self.chosen
    }
}
