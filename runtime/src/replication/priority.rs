//! Chooses what one client is sent when its link cannot carry all that has changed.
//!
//! The rows of a block fall into *bands*: the client's own, and three by distance. A band's claim
//! grows for as long as it waits, so each has its turn however low its weight is.

use glam::Vec3;

use super::seat::BlockId;
use crate::{
    clock::Tick,
    world::{PeerId, SlotIndex, Slots, World, each_slot},
};

const BANDS: usize = 4;
const OWN: usize = 0;
/// The weight of each band, which the type's priority multiplies.
const WEIGHTS: [f32; BANDS] = [1.0, 4.0, 2.0, 1.0];
/// The distance that stands for the radius of interest, where there is none.
const DEFAULT_REACH: f32 = 100.0;
/// Rows keep their bands for this many sends, so that each band finds its own baselines.
const SORTING_SENDS: u64 = 8;

/// Where one client stands in the world.
#[derive(Clone, Copy)]
pub(super) struct Vantage<'a> {
    pub(super) world: &'a World,
    pub(super) peer: PeerId,
    pub(super) from: Option<Vec3>,
}

impl Vantage<'_> {
    fn band(&self, kind: u16, slot: SlotIndex) -> usize {
        if self.world.table(kind).slots[slot].owner == Some(self.peer) {
            return OWN;
        }
        let reach = self.world.interest.radius.unwrap_or(DEFAULT_REACH);
        match self.from.zip(self.world.position_at(kind, slot)) {
            Some((from, to)) if from.distance(to) <= reach / 4.0 => 1,
            Some((from, to)) if from.distance(to) > reach / 2.0 => 3,
            _ => 2,
        }
    }
}

/// One band's claim on a sending.
#[derive(Clone, Copy, Debug)]
pub(super) struct Claim {
    /// Which of the blocks that are due it is from.
    pub(super) due: usize,
    pub(super) rows: Slots,
    pub(super) is_own: bool,
    pub(super) weight: f32,
}

/// How long each band of one block has waited, and what its rows cost.
#[derive(Debug, Default)]
pub(super) struct Priority {
    bands: [Slots; BANDS],
    sorted_on: Tick,
    served_on: [Tick; BANDS],
    bits_per_row: Option<u32>,
}

impl Priority {
    /// The block has gone stale, and has waited for nothing until now.
    pub(super) fn start_waiting(&mut self, now: Tick) {
        self.served_on = [Tick(now.since(Tick(1))); BANDS];
    }

    /// What these rows are likely to take, if a row that has not been sent yet takes `guess`.
    pub(super) fn cost(&self, rows: Slots, guess: usize) -> usize {
        rows.count_ones() as usize * self.bits_per_row.map_or(guess, |bits| bits as usize)
    }

    pub(super) fn handle_sent(&mut self, rows: Slots, is_all: bool, bits: usize, now: Tick) {
        self.bits_per_row = Some((bits as u32).div_ceil(rows.count_ones()));
        for (band, served_on) in self.bands.iter().zip(&mut self.served_on) {
            if is_all || band & rows != 0 {
                *served_on = now;
            }
        }
    }

    /// Sorts `rows` into bands, unless that has been done lately.
    pub(super) fn sort(
        &mut self,
        block: BlockId,
        rows: Slots,
        occupant: impl Fn(usize) -> SlotIndex,
        vantage: Vantage<'_>,
    ) {
        let (now, interval) = (vantage.world.tick, vantage.world.blueprint.send_interval);
        let sorted = self.bands.iter().fold(0, |all, band| all | band);
        if rows & !sorted != 0 || now.since(self.sorted_on) >= SORTING_SENDS * interval {
            (self.bands, self.sorted_on) = ([0; BANDS], now);
            for slot in each_slot(rows) {
                self.bands[vantage.band(block.kind, occupant(slot))] |= 1 << slot;
            }
        }
    }

    /// The claims of the bands that have `stale` rows among `rows`.
    pub(super) fn claims(
        &self,
        due: usize,
        rows: Slots,
        stale: Slots,
        weight: f32,
        now: Tick,
    ) -> impl Iterator<Item = Claim> {
        let bands = (0..BANDS).filter(move |&band| self.bands[band] & rows & stale != 0);
        bands.map(move |band| Claim {
            due,
            rows: self.bands[band] & rows,
            is_own: band == OWN,
            weight: weight * WEIGHTS[band] * now.since(self.served_on[band]) as f32,
        })
    }
}
