//! Picks the rows of one sending, for a client whose allowance does not cover all that is due.

use super::{Sending, Sent, Subscriber};
use crate::{
    replication::{
        Allowance,
        priority::{Claim, Priority, Vantage},
        seat::{BlockId, BlockMap},
    },
    world::Slots,
};

/// What a lane and a blob are taken to cost, until a block has been sent.
const GUESSED_LANE_BITS: usize = 12;
const GUESSED_BLOB_BITS: usize = 64;

/// The rows of a block that are due, those of them that are stale, and those that will be sent.
#[derive(Clone, Copy, Debug)]
struct Candidate {
    id: BlockId,
    rows: Slots,
    stale: Slots,
    chosen: Slots,
    bits_per_row: usize,
}

#[derive(Debug, Default)]
pub(super) struct Rationing {
    last: Sent,
    /// The bits that the client's own entities may take before any others.
    own_credit: isize,
    priorities: BlockMap<Priority>,
    candidates: Vec<Candidate>,
    claims: Vec<Claim>,
}

impl Rationing {
    /// Returns whether the last sending suggests that this one will not fit.
    #[inline]
    pub(super) fn begin(&mut self, allowance: Allowance) -> bool {
        let own_income = allowance.income * 3 / 4;
        self.own_credit = (self.own_credit + own_income).min(2 * own_income);
        self.last.was_limited || self.last.bits as isize >= allowance.credit
    }

    pub(super) fn add(&mut self, id: BlockId, rows: Slots, stale: Slots) {
        self.candidates.push(Candidate {
            id,
            rows,
            stale,
            chosen: 0,
            bits_per_row: 0,
        });
    }

    pub(super) fn has_candidates(&self) -> bool {
        !self.candidates.is_empty()
    }

    /// Chooses the client's own rows, up to their share, and then those with the greatest claim.
    /// The sending `now` has `spent` some bits already.
    pub(super) fn choose(
        &mut self,
        client: &Subscriber,
        sending: Sending<'_>,
        now: u64,
        spent: usize,
    ) {
        let Sending {
            world,
            peer,
            allowance,
            ..
        } = sending;
        let from = world.viewpoint(peer).map(|(from, _)| from);
        for (index, it) in self.candidates.iter_mut().enumerate() {
            let (layout, priority) = (it.id.layout(&world.blueprint), self.priorities.entry(it.id));
            let delivery = client.deliveries.get(it.id);
            let ((bits, count), sent_on) =
                delivery.map(|it| (it.size, it.sent_on)).unwrap_or_default();
            it.bits_per_row = match count {
                0 => {
                    layout.lanes.len() * GUESSED_LANE_BITS + layout.blobs.len() * GUESSED_BLOB_BITS
                }
                _ => bits.div_ceil(count.into()) as usize,
            };
            priority.sort(
                it.id,
                it.rows,
                client.seating.occupants(it.id),
                Vantage { world, peer, from },
            );
            let weight = world.blueprint.kind(it.id.kind).priority;
            (self.claims).extend(priority.claims(index, it.rows, it.stale, weight, [sent_on, now]));
        }
        self.claims.sort_unstable_by(|a, b| {
            let by_claim = b.is_own.cmp(&a.is_own).then(b.weight.total_cmp(&a.weight));
            by_claim.then((a.due, a.rows).cmp(&(b.due, b.rows)))
        });

        let mut credit = allowance.credit - spent as isize;
        let cost =
            |rows: Slots, it: &Candidate| (rows.count_ones() as usize * it.bits_per_row) as isize;
        let fits = self
            .candidates
            .iter()
            .map(|it| cost(it.rows, it))
            .sum::<isize>()
            <= credit;
        let has_others = self.claims.last().is_some_and(|claim| !claim.is_own);
        let mut is_first_other = credit > 0;
        for claim in self.claims.drain(..) {
            let is_allowed = match claim.is_own {
                true => self.own_credit > 0 || (!has_others && credit > 0),
                false => std::mem::take(&mut is_first_other) || credit > 0,
            };
            let it = &mut self.candidates[claim.due];
            if fits {
                it.chosen = it.rows;
            } else if is_allowed {
                it.chosen |= claim.rows;
                credit -= cost(claim.rows, it);
                self.own_credit -= if claim.is_own && self.own_credit > 0 {
                    cost(claim.rows, it)
                } else {
                    0
                };
                self.priorities.entry(it.id).handle_chosen(claim.rows, now);
            }
        }
        // The rest of a block is worth sending once all that is stale in it is, to keep it whole.
        for it in self
            .candidates
            .iter_mut()
            .filter(|it| it.stale & it.rows & !it.chosen == 0)
        {
            it.chosen = it.rows;
        }
    }

    /// Each block with its chosen rows, and whether those are all that were due.
    pub(super) fn chosen(&self) -> impl Iterator<Item = (BlockId, Slots, bool)> {
        (self.candidates.iter()).map(|it| (it.id, it.chosen, it.chosen == it.rows))
    }

    #[inline]
    pub(super) fn end(&mut self, sent: Sent) {
        self.last = sent;
        self.candidates.clear();
    }
}
