//! Picks the rows of one sending, for a client whose allowance does not cover all that is due.
//!
//! The client's own entities have first call on three quarters of the allowance, and the others
//! have the rest. Within each of those two classes, claims go by weight. Weights alone can keep a
//! row waiting for hours, so a quarter of what a class sends goes to its *overdue* claims, longest
//! wait first, as in deficit round robin. Every share is charged what was really sent, since an
//! estimate that is always wrong would starve another.

use std::cmp::Reverse;

use super::{SendContext, Sent, Subscriber, sending::MAX_CHUNK_BITS};
use crate::{
    protocol::Slots,
    replication::{
        Archive,
        coding::handle::{BlockId, BlockMap},
        server::priority::{Claim, Priority, Vantage},
    },
    transport::Allowance,
    world::SlotIndex,
};

/// What a lane and a blob are taken to cost, until a block has been sent.
const GUESSED_LANE_BITS: usize = 12;
const GUESSED_BLOB_BITS: usize = 64;
/// A claim that has waited this many seconds is overdue.
const OVERDUE_SECONDS: u64 = 1;
/// Overdue claims earn one bit for this many that go by weight.
const BITS_PER_OVERDUE_BIT: isize = 3;

/// The rows of a block that are due, those of them that are stale, and those that will be sent.
#[derive(Clone, Copy, Debug)]
struct Candidate {
    id: BlockId,
    rows: Slots,
    stale: Slots,
    chosen: Slots,
    bits_per_row: usize,
    /// Whether it is sent whatever the blocks before it turn out to cost.
    is_assured: bool,
    /// What sending it took.
    bits: Option<usize>,
}

impl Candidate {
    fn cost(&self, rows: Slots) -> isize {
        (rows.count_ones() as usize * self.bits_per_row) as isize
    }
}

/// A priority accumulator: a row's claim grows while it waits, and the highest that fit are sent.
#[derive(Debug, Default)]
pub(super) struct PriorityScheduler {
    last: Sent,
    /// The bits that the client's own entities may take before any others, and those that they took
    /// of the last sending.
    own_credit: isize,
    own_bits: usize,
    /// The bits that are owed to overdue claims: those of others, and the client's own.
    overdue_credit: [isize; 2],
    priorities: BlockMap<Priority>,
    candidates: Vec<Candidate>,
    claims: Vec<Claim>,
    /// The claims that have been met, each with the rows that it was given.
    grants: Vec<Claim>,
}

impl PriorityScheduler {
    /// Returns whether the last sending suggests that this one will not fit.
    #[inline]
    pub(super) fn begin(&mut self, allowance: Allowance) -> bool {
        if self.own_bits > 0 {
            // Headers can be most of a small budget, so own entities pay their part of them.
            let overhead = allowance.spent.saturating_sub(self.last.bits) as f64;
            let part = std::mem::take(&mut self.own_bits) as f64 / self.last.bits as f64;
            self.own_credit -= (overhead * part) as isize;
        }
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
            is_assured: false,
            bits: None,
        });
    }

    /// Those of a block's `rows` that are not far from the client.
    pub(super) fn near(
        &mut self,
        id: BlockId,
        rows: Slots,
        occupant: impl Fn(usize) -> SlotIndex,
        sending: SendContext<'_>,
    ) -> Slots {
        let priority = self.priorities.entry(id);
        priority.sort(id, rows, occupant, Vantage::of(sending.world, sending.peer));
        rows & !priority.far()
    }

    pub(super) fn has_candidates(&self) -> bool {
        !self.candidates.is_empty()
    }

    /// Chooses the client's own rows, up to their share, and then those with the greatest claim.
    /// The sending `now` has `spent` some bits already.
    pub(super) fn choose(
        &mut self,
        client: &Subscriber,
        archive: &Archive,
        sending: SendContext<'_>,
        now: u64,
        spent: usize,
    ) {
        self.gather_claims(client, archive, sending, now);
        self.rank_claims(sending.world.registry.timing.send_rate.into());
        self.grant_claims(sending, spent);
    }

    fn gather_claims(
        &mut self,
        client: &Subscriber,
        archive: &Archive,
        sending: SendContext<'_>,
        now: u64,
    ) {
        let (world, vantage) = (sending.world, Vantage::of(sending.world, sending.peer));
        for (index, it) in self.candidates.iter_mut().enumerate() {
            let (layout, priority) = (it.id.layout(&world.registry), self.priorities.entry(it.id));
            let delivery = client.deliveries.get(it.id);
            let ((bits, count), sent_on) =
                delivery.map(|it| (it.size, it.sent_on)).unwrap_or_default();
            it.bits_per_row = match count {
                0 => {
                    layout.lanes.len() * GUESSED_LANE_BITS + layout.blobs.len() * GUESSED_BLOB_BITS
                }
                _ => bits.div_ceil(count.into()) as usize,
            };
            let allocator = match it.id.view.is_private() {
                true => &client.allocator,
                false => &archive.active.allocator,
            };
            priority.sort(it.id, it.rows, allocator.occupants(it.id), vantage);
            let weight = world.registry.kind(it.id.kind).priority;
            (self.claims).extend(priority.claims(index, it.rows, it.stale, weight, [sent_on, now]));
        }
    }

    /// Puts the claims in order: own before others, and in each class the overdue ones that have
    /// credit before the rest.
    fn rank_claims(&mut self, send_rate: u64) {
        let is_overdue = |claim: &Claim| claim.waited >= OVERDUE_SECONDS * send_rate;
        let mut has_overdue = [false; 2];
        if self.claims.iter().any(is_overdue) {
            (self.claims).sort_unstable_by_key(|it| (Reverse(it.waited), it.due, it.rows));
            let mut credits = self.overdue_credit;
            for claim in self.claims.iter_mut().take_while(|it| is_overdue(it)) {
                let class = usize::from(claim.is_own);
                (has_overdue[class], claim.goes_by_wait) = (true, credits[class] >= 0);
                credits[class] -= self.candidates[claim.due].cost(claim.rows);
            }
        }
        // Credit is not saved up while nothing is waiting for it.
        for (credit, has_overdue) in self.overdue_credit.iter_mut().zip(has_overdue) {
            if !has_overdue {
                *credit = (*credit).min(0);
            }
        }
        let rank = |it: &Claim| (it.is_own, it.goes_by_wait.then_some(it.waited));
        self.claims.sort_unstable_by(|a, b| {
            let by_claim = rank(b).cmp(&rank(a)).then(b.weight.total_cmp(&a.weight));
            by_claim.then((a.due, a.rows).cmp(&(b.due, b.rows)))
        });
    }

    fn grant_claims(&mut self, sending: SendContext<'_>, spent: usize) {
        let (registry, allowance) = (&sending.world.registry, sending.allowance);
        let (mut credit, mut own_credit) = (allowance.credit - spent as isize, self.own_credit);
        let all = self.candidates.iter().map(|it| it.cost(it.rows));
        let fits = all.sum::<isize>() <= credit;
        let has_others = self.claims.last().is_some_and(|claim| !claim.is_own);
        // The end of a larger burst would overflow the link's queue, and be lost every time.
        let most = allowance.income.max(MAX_CHUNK_BITS as isize);
        let mut has_first_other = credit > 0;
        for mut claim in self.claims.drain(..) {
            let is_from_own_credit = claim.is_own && own_credit > 0;
            let is_first_other = !claim.is_own && std::mem::take(&mut has_first_other);
            let has_room = credit > 0 && !(claim.is_own && has_others);
            if !(fits || is_from_own_credit || is_first_other || has_room) {
                continue;
            }
            let it = &mut self.candidates[claim.due];
            // A client checks its predictions only against a sending that has all of them.
            let is_atomic = it.id.is_owners() && registry.kind(it.id.kind).is_predicted;
            if !fits && !is_atomic && it.cost(claim.rows) > most {
                let (priority, count) = (self.priorities.entry(it.id), most / it.cost(1));
                claim.rows = priority.longest_waiting(claim.rows & it.stale, count.max(1) as usize);
            }
            it.chosen |= claim.rows;
            it.is_assured |= is_first_other;
            credit -= it.cost(claim.rows);
            if is_from_own_credit {
                own_credit -= it.cost(claim.rows);
            }
            claim.is_from_own_credit = is_from_own_credit;
            self.grants.push(claim);
        }
    }

    /// Has `send` send each block's chosen rows, and say how many bits they took. It is also told
    /// whether those are all that were due. Returns whether anything was kept back.
    pub(super) fn send(
        &mut self,
        allowance: Allowance,
        now: u64,
        mut spent: usize,
        mut send: impl FnMut(BlockId, Slots, bool) -> usize,
    ) -> bool {
        let mut was_limited = false;
        // Rows may cost far more than they last did, and then the weakest claims must wait.
        let most = 2 * allowance.credit.max(allowance.income);
        let by_claim = self.grants.iter().map(|claim| claim.due);
        for index in by_claim.chain(0..self.candidates.len()) {
            let it = &mut self.candidates[index];
            if it.bits.is_some() {
                continue;
            }
            // The rest of a block is worth sending once all that is stale in it is, to keep it whole.
            let is_all = it.stale & it.rows & !it.chosen == 0;
            let rows = if is_all { it.rows } else { it.chosen };
            let has_room = it.is_assured || spent as isize <= most;
            was_limited |= !(has_room && is_all);
            if rows != 0 && has_room {
                spent += *it.bits.insert(send(it.id, rows, is_all));
            }
        }
        self.settle(now);
        was_limited
    }

    /// Ends the wait of each claim that was sent, and charges it its part of its block's bits.
    fn settle(&mut self, now: u64) {
        for claim in self.grants.drain(..) {
            let it = &self.candidates[claim.due];
            let Some(bits) = it.bits else { continue };
            let bits = bits * claim.rows.count_ones() as usize / it.chosen.count_ones() as usize;
            self.priorities.entry(it.id).handle_sent(claim.rows, now);
            if claim.is_from_own_credit {
                self.own_credit -= bits as isize;
                self.own_bits += bits;
            }
            self.overdue_credit[usize::from(claim.is_own)] += match claim.goes_by_wait {
                true => -(bits as isize),
                false => bits as isize / BITS_PER_OVERDUE_BIT,
            };
        }
    }

    #[inline]
    pub(super) fn end(&mut self, sent: Sent) {
        self.last = sent;
        self.candidates.clear();
    }
}
