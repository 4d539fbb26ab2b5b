//! Sends one client the rows that it is behind on, within its allowance.

use std::time::Duration;

use super::{Outlet, Part, SentChunk, Subscriber};
use crate::{
    replication::{
        Allowance,
        block::Block,
        priority::Vantage,
        seat::{BlockId, BlockMap, Seat, View},
    },
    world::{PeerId, Slots, World, each_slot},
};

/// The largest chunk. It leaves room in a datagram for the header.
const MAX_CHUNK_BITS: usize = 1060 * 8;
/// How long a chunk waits for its acknowledgement.
const ACK_WINDOW: Duration = Duration::from_secs(4);
/// What a lane and a blob are taken to cost, until a block has been sent.
const GUESSED_LANE_BITS: usize = 12;
const GUESSED_BLOB_BITS: usize = 64;

/// What one sending to one client needs to know.
#[derive(Clone, Copy)]
pub(crate) struct Sending<'a> {
    pub(crate) world: &'a World,
    pub(crate) peer: PeerId,
    pub(crate) now: Duration,
    /// How long an acknowledgement may take.
    pub(crate) patience: Duration,
    pub(crate) allowance: Allowance,
}

/// What came of it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sent {
    pub(crate) bits: usize,
    /// Whether the allowance kept anything back.
    pub(crate) was_limited: bool,
    /// How many `visible_if` fields are hidden from the client.
    pub(crate) hidden_fields: u32,
}

/// The rows of a block that could be sent now, and those that will be.
#[derive(Clone, Copy, Debug)]
pub(super) struct Due {
    id: BlockId,
    rows: Slots,
    chosen: Slots,
    /// What a row is taken to cost, if none has been sent yet.
    guess: usize,
}

impl Subscriber {
    pub(in crate::replication) fn send(
        &mut self,
        shared: &mut BlockMap<Block>,
        sending: Sending<'_>,
        outlet: &mut impl Outlet,
    ) -> Sent {
        let Sending {
            world,
            now,
            allowance,
            ..
        } = sending;
        while self
            .sent
            .pop_front_if(|sent| sent.at + ACK_WINDOW < now)
            .is_some()
        {}
        let own_income = allowance.income * 3 / 4;
        self.own_credit = (self.own_credit + own_income).min(2 * own_income);
        let cost = self.collect_due(shared, sending);
        if cost > 0 && cost as isize > allowance.credit {
            self.ration(sending);
        }

        let (mut private, due) = (
            std::mem::take(&mut self.private),
            std::mem::take(&mut self.due),
        );
        let mut sent = Sent::default();
        for &Due {
            id, rows, chosen, ..
        } in &due
        {
            // Rows may cost far more than they last did.
            let is_spent = sent.bits as isize > 2 * allowance.credit.max(allowance.income);
            sent.was_limited |= is_spent || chosen != rows;
            if is_spent || chosen == 0 {
                continue;
            }
            let block = if id.view == View::Shared {
                shared.entry(id)
            } else {
                private.entry(id)
            };
            let bits = self.send_rows(id, block, chosen, sending, outlet);
            let delivery = self.deliveries.entry(id);
            (delivery.priority).handle_sent(chosen, chosen == rows, bits, world.tick);
            if chosen == rows {
                delivery.handle_sent(now);
            }
            if id.view != View::Shared {
                (block.track).trim(1, delivery.horizon(world.blueprint.send_interval));
            }
            sent.bits += bits;
        }
        (self.private, self.due) = (private, due);
        sent
    }

    /// Lists the rows that could be sent, all of them chosen. Returns their likely bits.
    fn collect_due(&mut self, shared: &BlockMap<Block>, sending: Sending<'_>) -> usize {
        let mut cost = 0;
        self.due.clear();
        for queue in &mut self.queues {
            queue.retain(|&id| {
                let blocks = if id.view == View::Shared {
                    shared
                } else {
                    &self.private
                };
                let newest = blocks.get(id).and_then(|block| block.track.newest());
                let (newest, delivery) = (
                    newest.expect("a block is queued by a frame"),
                    self.deliveries.entry(id),
                );
                delivery.stale &= newest.streamed;
                delivery.is_queued = delivery.stale != 0;
                let rows = delivery.due_rows(newest, sending.now, sending.patience);
                if rows != 0 {
                    let layout = id.layout(&sending.world.blueprint);
                    let guess = layout.lanes.len() * GUESSED_LANE_BITS
                        + layout.blobs.len() * GUESSED_BLOB_BITS;
                    cost += delivery.priority.cost(rows, guess);
                    self.due.push(Due {
                        id,
                        rows,
                        chosen: rows,
                        guess,
                    });
                }
                delivery.is_queued
            });
        }
        cost
    }

    /// Chooses the client's own rows, up to their share, and then those with the greatest claim.
    fn ration(
        &mut self,
        Sending {
            world,
            peer,
            allowance,
            ..
        }: Sending<'_>,
    ) {
        let from = world.viewpoint(peer).map(|(from, _)| from);
        self.claims.clear();
        for (index, due) in self.due.iter_mut().enumerate() {
            let (delivery, occupants) = (
                self.deliveries.entry(due.id),
                self.seating.occupants(due.id),
            );
            (delivery.priority).sort(due.id, due.rows, occupants, Vantage { world, peer, from });
            let weight = world.blueprint.kind(due.id.kind).priority;
            let claims =
                (delivery.priority).claims(index, due.rows, delivery.stale, weight, world.tick);
            self.claims.extend(claims);
            due.chosen = 0;
        }
        self.claims.sort_unstable_by(|a, b| {
            let by_claim = b.is_own.cmp(&a.is_own).then(b.weight.total_cmp(&a.weight));
            by_claim.then((a.due, a.rows).cmp(&(b.due, b.rows)))
        });

        let has_others = self.claims.last().is_some_and(|claim| !claim.is_own);
        let (mut credit, mut is_first_other) = (allowance.credit, allowance.credit > 0);
        for claim in &self.claims {
            let is_allowed = match claim.is_own {
                true => self.own_credit > 0 || (!has_others && credit > 0),
                false => std::mem::take(&mut is_first_other) || credit > 0,
            };
            if is_allowed {
                let due = &mut self.due[claim.due];
                let cost =
                    (self.deliveries.entry(due.id).priority).cost(claim.rows, due.guess) as isize;
                due.chosen |= claim.rows;
                credit -= cost;
                self.own_credit -= if claim.is_own && self.own_credit > 0 {
                    cost
                } else {
                    0
                };
            }
        }
    }

    /// Sends rows of a block's newest frame, in as many parts as it takes. Returns their bits.
    fn send_rows(
        &mut self,
        id: BlockId,
        block: &mut Block,
        rows: Slots,
        sending: Sending<'_>,
        outlet: &mut impl Outlet,
    ) -> usize {
        let (blueprint, tick) = (&*sending.world.blueprint, sending.world.tick);
        let Some(frame_tick) = block
            .track
            .newest()
            .map(|frame| frame.tick)
            .filter(|_| rows != 0)
        else {
            return 0;
        };
        let delivery = self.deliveries.entry(id);
        let baseline = delivery.baseline(
            &block.track,
            rows,
            block.chunks(tick),
            blueprint.send_interval,
        );
        let chunk = block.chunk(blueprint, id, tick, rows, baseline);
        let (light, mut heavy, mut spent) = (rows & !chunk.heavy, chunk.heavy, 0);
        // Two chunks of over half a datagram cannot share one.
        if chunk.bits.len() > MAX_CHUNK_BITS / 2 && light.count_ones() > 1 {
            let lower = each_slot(light).take(light.count_ones() as usize / 2);
            let lower = lower.fold(0, |set, slot| set | 1 << slot);
            for half in [lower, light & !lower] {
                spent += self.send_rows(id, block, half, sending, outlet);
            }
        } else if chunk.bits.len() > MAX_CHUNK_BITS {
            heavy = rows;
        } else if light != 0 {
            spent = chunk.bits.len();
            self.sent.push_back(SentChunk {
                datagram: outlet.send_chunk(&chunk.bits),
                at: sending.now,
                part: Part {
                    block: id,
                    tick: frame_tick,
                    rows: light,
                },
            });
        }
        for slot in each_slot(heavy) {
            spent += self.stream_row(id, block, slot, sending, outlet);
        }
        spent
    }

    fn stream_row(
        &mut self,
        id: BlockId,
        block: &Block,
        slot: usize,
        sending: Sending<'_>,
        outlet: &mut impl Outlet,
    ) -> usize {
        let frame = block
            .track
            .newest()
            .expect("a heavy row comes from a frame");
        let seat = Seat {
            block: id,
            slot,
            epoch: frame.epoch(slot).expect("a streamed slot is filled"),
        };
        let (age, out) = (sending.world.tick.since(frame.tick), &mut self.scratch);
        out.clear();
        self.stream
            .write_heavy_row(&sending.world.blueprint, seat, age, frame.row(slot), out);
        outlet.send_change(out);
        self.deliveries.entry(id).streaming |= seat.bit();
        self.streaming.push_back(Part {
            block: id,
            tick: frame.tick,
            rows: seat.bit(),
        });
        out.len()
    }
}
