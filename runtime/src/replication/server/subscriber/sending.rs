//! Sends one client the rows that it is behind on, within its allowance.

use super::{Extent, Outlet, Part, SentPart, Subscriber};
use crate::{
    clock::Tick,
    protocol::{AnyId, PeerId, Slots, each_slot},
    replication::{
        coding::{
            chunk::Encoder,
            handle::{BlockId, BlockMap, RowHandle, View},
        },
        server::block::{Block, Summary},
    },
    transport::Allowance,
    wire::Span,
    world::World,
};

/// The largest chunk. It leaves room in a datagram for the header.
pub(super) const MAX_CHUNK_BITS: usize = 1060 * 8;
/// How many seconds a chunk waits for its acknowledgement, and what part of one it waits once a
/// later chunk has had its own.
const ACK_SECONDS: u64 = 4;
const OVERTAKEN_PARTS: u64 = 4;

/// What one sending to one client needs to know.
#[derive(Clone, Copy)]
pub(crate) struct SendContext<'a> {
    pub(crate) world: &'a World,
    pub(crate) peer: PeerId,
    /// How many sends an acknowledgement may take.
    pub(crate) patience: u64,
    /// How many events the client is known to have run.
    pub(crate) events_run: u64,
    pub(crate) allowance: Allowance,
}

/// What came of a sending.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sent {
    pub(crate) bits: usize,
    /// Whether the allowance kept anything back.
    pub(crate) was_limited: bool,
    /// How many `visible_if` fields are hidden from the client.
    pub(crate) hidden_fields: u32,
}

/// A sending under way.
pub(in crate::replication) struct Pass<'a, O> {
    pub(in crate::replication) world: &'a World,
    pub(in crate::replication) encoder: &'a mut Encoder,
    pub(in crate::replication) outlet: &'a mut O,
    /// The number of this send.
    pub(in crate::replication) now: u64,
    /// Whether there are enough clients for shared chunks to be worth a few bits.
    pub(in crate::replication) is_crowded: bool,
    pub(in crate::replication) sent: Sent,
}

impl Subscriber {
    pub(in crate::replication) fn send(
        &mut self,
        mut pass: Pass<'_, impl Outlet>,
        sending: SendContext<'_>,
        shared: &mut BlockMap<Block>,
        backlog: &[BlockId],
    ) -> Sent {
        let (world, now, allowance) = (pass.world, pass.now, sending.allowance);
        let since = *self.since.get_or_insert(now);
        self.forget_the_unacknowledged(now, world.registry.protocol.send_rate.into());
        if backlog.is_empty() && self.backlog.ids().is_empty() {
            return Sent::default();
        }

        let mut private = std::mem::take(&mut self.private);
        let mut own = std::mem::take(&mut self.backlog);
        let is_over_budget = self.scheduler.begin(allowance);
        for (ids, blocks) in [(own.ids(), &mut private), (backlog, &mut *shared)] {
            for &id in ids {
                let (block, delivery) = (blocks.entry(id), self.deliveries.entry(id));
                if !delivery.is_behind(block, since) {
                    continue;
                }
                block.wanted_on = world.tick;
                let rows = delivery.due_rows(block, since, now, sending.patience);
                if rows == 0 {
                    continue;
                }
                if is_over_budget || pass.sent.bits as isize >= allowance.credit {
                    let stale = delivery.stale(block, since);
                    self.scheduler.add(id, rows, stale);
                } else {
                    self.send_block(&mut pass, id, block, rows, true);
                }
            }
        }
        if self.scheduler.has_candidates() {
            let mut scheduler = std::mem::take(&mut self.scheduler);
            scheduler.choose(self, sending, now, pass.sent.bits);
            let was_limited = scheduler.send(allowance, now, pass.sent.bits, |id, rows, is_all| {
                let block = match id.view {
                    View::Shared => shared.entry(id),
                    _ => private.entry(id),
                };
                let before = pass.sent.bits;
                self.send_block(&mut pass, id, block, rows, is_all);
                pass.sent.bits - before
            });
            pass.sent.was_limited = was_limited;
            self.scheduler = scheduler;
        }
        self.scheduler.end(pass.sent);
        own.retain(&mut private, |_, block| block.wanted_on == world.tick);
        (self.private, self.backlog) = (private, own);
        pass.sent
    }

    fn forget_the_unacknowledged(&mut self, now: u64, send_rate: u64) {
        let is_over = |sent: &mut SentPart| {
            sent.part.is_none()
                || sent.sent_on + send_rate / OVERTAKEN_PARTS + 1 < self.acked_send
                || sent.sent_on + send_rate * ACK_SECONDS < now
        };
        while self.sent.pop_front_if(is_over).is_some() {}
    }

    /// Sends rows of a block, which may be all that are due.
    #[inline(always)]
    fn send_block(
        &mut self,
        pass: &mut Pass<'_, impl Outlet>,
        id: BlockId,
        block: &mut Block,
        rows: Slots,
        is_all: bool,
    ) {
        let delivery = self.deliveries.entry(id);
        let is_crowded = pass.is_crowded && id.view == View::Shared;
        let baseline = delivery.baseline(block.newest.send, rows, is_crowded);
        if is_all {
            delivery.handle_sent(block, pass.now);
        }
        if id.view != View::Shared {
            let horizon = delivery.horizon() * pass.world.registry.send_interval;
            block.history.trim(1, Tick(horizon));
        }
        // Two chunks of over half a datagram cannot share one.
        let was_large = delivery.size.0 as usize > MAX_CHUNK_BITS / 2 && rows.count_ones() > 1;
        let chunk = (!was_large).then(|| pass.encoder.chunk(pass.world, id, block, rows, baseline));
        let before = pass.sent.bits;
        match chunk {
            Some(chunk) if chunk.heavy == 0 && chunk.span.len <= MAX_CHUNK_BITS / 2 => {
                delivery.size = (chunk.span.len as u32, chunk.count);
                return self.send_chunk(pass, id, block.newest, rows, chunk.span);
            }
            Some(_) => self.send_in_parts(pass, id, block, rows),
            None => self.send_in_halves(pass, id, block, rows),
        }
        self.deliveries.entry(id).size =
            ((pass.sent.bits - before) as u32, rows.count_ones() as u8);
    }

    fn send_in_halves(
        &mut self,
        pass: &mut Pass<'_, impl Outlet>,
        id: BlockId,
        block: &mut Block,
        rows: Slots,
    ) {
        let lower = each_slot(rows).take(rows.count_ones() as usize / 2);
        let lower = lower.fold(0, |set, slot| set | 1 << slot);
        for half in [lower, rows & !lower] {
            self.send_in_parts(pass, id, block, half);
        }
    }

    /// Sends rows that may be too large for one chunk: in halves, and on the stream what still is.
    fn send_in_parts(
        &mut self,
        pass: &mut Pass<'_, impl Outlet>,
        id: BlockId,
        block: &mut Block,
        rows: Slots,
    ) {
        let is_crowded = pass.is_crowded && id.view == View::Shared;
        let baseline = (self.deliveries.entry(id)).baseline(block.newest.send, rows, is_crowded);
        let chunk = pass.encoder.chunk(pass.world, id, block, rows, baseline);
        let (light, mut heavy) = (rows & !chunk.heavy, chunk.heavy);
        if chunk.span.len > MAX_CHUNK_BITS / 2 && light.count_ones() > 1 {
            self.send_in_halves(pass, id, block, light);
        } else if chunk.span.len > MAX_CHUNK_BITS {
            heavy = rows;
        } else if light != 0 {
            self.send_chunk(pass, id, block.newest, light, chunk.span);
        }
        each_slot(heavy).for_each(|slot| self.stream_row(pass, id, block, slot));
    }

    /// Puts the chunk of these `rows` in a datagram, and notes what its acknowledgement will mean.
    #[inline(always)]
    fn send_chunk(
        &mut self,
        pass: &mut Pass<'_, impl Outlet>,
        block: BlockId,
        newest: Summary,
        rows: Slots,
        span: Span,
    ) {
        pass.sent.bits += span.len;
        let datagram = pass.outlet.send_chunk(&pass.encoder.bits, span);
        let (send, others) = (newest.send, newest.streamed & !rows);
        if let Some(last) = self.sent.back_mut()
            && let Some(part) = &mut last.part
            && let Extent::Whole(count) = &mut part.extent
            && (last.datagram, part.send, others) == (datagram, send, 0)
            && (part.block.kind, part.block.view) == (block.kind, block.view)
            && part.block.number + *count == block.number
        {
            *count += 1;
            return;
        }
        let extent = match others {
            0 => Extent::Whole(1),
            _ => Extent::Some { rows, others },
        };
        let part = Some(Part {
            block,
            send,
            extent,
        });
        self.sent.push_back(SentPart {
            datagram,
            sent_on: pass.now,
            part,
        });
    }

    /// Sends the row that a call may still be waiting for, of an entity that will get no more.
    pub(in crate::replication) fn stream_awaited_row(
        &mut self,
        world: &World,
        id: AnyId,
        outlet: &mut impl Outlet,
    ) {
        let Some((handle, row, send)) = self.recent.get(id).and_then(|it| it.awaited.as_ref())
        else {
            return;
        };
        if self.deliveries.entry(handle.block).known(handle.slot, 0) < *send {
            let (registry, out) = (&world.registry, &mut self.scratch);
            let age = world.tick.since(Tick(send * registry.send_interval));
            out.clear();
            (self.stream).write_heavy_row(registry, *handle, age, row.as_ref(), out);
            outlet.send_change(out);
            self.streaming.push_back(Part {
                block: handle.block,
                send: *send,
                extent: Extent::Whole(0),
            });
        }
    }

    fn stream_row(
        &mut self,
        pass: &mut Pass<'_, impl Outlet>,
        id: BlockId,
        block: &Block,
        slot: usize,
    ) {
        let frame = block.history.newest();
        let frame = frame.expect("a heavy row comes from a frame");
        let epoch = frame.epoch(slot).expect("a streamed slot is filled");
        let handle = RowHandle {
            block: id,
            slot,
            epoch,
        };
        let out = &mut self.scratch;
        out.clear();
        let age = pass.world.tick.since(frame.tick);
        (self.stream).write_heavy_row(&pass.world.registry, handle, age, frame.row(slot), out);
        pass.outlet.send_change(out);
        pass.sent.bits += out.len();
        self.deliveries.entry(id).set_streaming(handle.bit(), true);
        self.streaming.push_back(Part {
            block: id,
            send: block.newest.send,
            extent: Extent::Some {
                rows: handle.bit(),
                others: frame.streamed & !handle.bit(),
            },
        });
    }
}
