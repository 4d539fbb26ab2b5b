//! Chooses what one client is sent when its link cannot carry all that has changed.
//!
//! The rows of a block fall into *bands*: the client's own, and three by distance. A band's claim
//! grows for as long as a row of it waits. Waits are kept by row, since rows change bands.

use glam::Vec3;

use crate::{
    clock::Tick,
    protocol::{PeerId, SLOTS, Slots, each_slot},
    replication::coding::handle::BlockId,
    world::{SlotIndex, World},
};

const BANDS: usize = 4;
const OWN: usize = 0;
const FAR: usize = 3;
/// The weight of each band, which the type's priority multiplies.
const WEIGHTS: [f32; BANDS] = [1.0, 4.0, 2.0, 1.0];
/// The distance that stands for the radius of interest, where there is none.
const DEFAULT_REACH: f32 = 100.0;
/// Rows keep their bands for this many sends, so that each band finds its own baselines.
const SORTING_SENDS: u64 = 8;

/// Where one client stands in the world.
#[derive(Clone, Copy)]
pub(super) struct Vantage<'a> {
    world: &'a World,
    peer: PeerId,
    from: Option<Vec3>,
    /// The radius of interest.
    radius: Option<f32>,
}

impl<'a> Vantage<'a> {
    pub(super) fn of(world: &'a World, peer: PeerId) -> Self {
        Self {
            world,
            peer,
            from: world.viewpoint(peer).map(|(from, _)| from),
            radius: world.interest().rules.radius,
        }
    }

    fn band(&self, kind: u16, slot: SlotIndex) -> usize {
        if self.world.table(kind).slots[slot].owner == Some(self.peer) {
            return OWN;
        }
        let reach = self.radius.unwrap_or(DEFAULT_REACH);
        match self.from.zip(self.world.position_at(kind, slot)) {
            Some((from, to)) if from.distance(to) <= reach / 4.0 => 1,
            Some((from, to)) if from.distance(to) > reach / 2.0 => FAR,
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
    /// For how many sends the stalest of its rows has not been sent.
    pub(super) waited: u64,
    /// Whether it goes ahead of greater weights, because it is overdue.
    pub(super) goes_by_wait: bool,
    /// Whether it was met from the share of the client's own entities.
    pub(super) is_from_own_credit: bool,
}

/// The bands of one block, and how long each row has waited.
#[derive(Debug)]
pub(super) struct Priority {
    bands: [Slots; BANDS],
    sorted_on: Tick,
    /// By slot: the number of the last send that met a claim with its row.
    served: [u64; SLOTS],
}

impl Default for Priority {
    fn default() -> Self {
        Self {
            bands: [0; BANDS],
            sorted_on: Tick(0),
            served: [0; SLOTS],
        }
    }
}

impl Priority {
    pub(super) fn handle_sent(&mut self, rows: Slots, now: u64) {
        each_slot(rows).for_each(|slot| self.served[slot] = now);
    }

    pub(super) fn far(&self) -> Slots {
        self.bands[FAR]
    }

    /// The `count` of these `rows` that have waited longest.
    pub(super) fn longest_waiting(&self, rows: Slots, count: usize) -> Slots {
        let mut slots: [usize; SLOTS] = std::array::from_fn(|slot| slot);
        slots.sort_unstable_by_key(|&slot| (self.served[slot], slot));
        let waiting = slots.into_iter().filter(|slot| rows >> slot & 1 == 1);
        waiting.take(count).fold(0, |set, slot| set | 1 << slot)
    }

    /// Sorts `rows` into bands, unless that has been done lately.
    pub(super) fn sort(
        &mut self,
        block: BlockId,
        rows: Slots,
        occupant: impl Fn(usize) -> SlotIndex,
        vantage: Vantage<'_>,
    ) {
        let (now, interval) = (vantage.world.tick, vantage.world.registry.send_interval);
        let sorted = self.bands.iter().fold(0, |all, band| all | band);
        if rows & !sorted != 0 || now.since(self.sorted_on) >= SORTING_SENDS * interval {
            (self.bands, self.sorted_on) = ([0; BANDS], now);
            for slot in each_slot(rows) {
                self.bands[vantage.band(block.kind, occupant(slot))] |= 1 << slot;
            }
        }
    }

    /// The claims of the bands that have `stale` rows among `rows`, on the send `now`. All the rows
    /// that were due last went on `sent_on`.
    pub(super) fn claims(
        &self,
        due: usize,
        rows: Slots,
        stale: Slots,
        weight: f32,
        [sent_on, now]: [u64; 2],
    ) -> impl Iterator<Item = Claim> {
        (0..BANDS).filter_map(move |band| {
            let rows = self.bands[band] & rows;
            let served = each_slot(rows & stale).map(|it| self.served[it]).min()?;
            let waited = now - served.max(sent_on);
            Some(Claim {
                due,
                rows,
                is_own: band == OWN,
                weight: weight * WEIGHTS[band] * waited as f32,
                waited,
                goes_by_wait: false,
                is_from_own_credit: false,
            })
        })
    }
}
