//! Sends one client the rows that it is behind on, within its allowance.

use super::{Extent, Outlet, Part, SentPart, Subscriber};
use crate::{
    clock::Tick,
    protocol::{PeerId, Slots, each_slot},
    replication::{
        block::Block,
        chunk::Encoder,
        handle::{BlockId, BlockMap, RowHandle, View},
    },
    transport::Allowance,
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
    pub(crate) allowance: Allowance,
}

/// What all clients' sendings share.
pub(in crate::replication) struct SharedSnapshot<'a> {
    pub(in crate::replication) blocks: &'a mut BlockMap<Block>,
    pub(in crate::replication) backlog: &'a [BlockId],
    pub(in crate::replication) encoder: &'a mut Encoder,
    /// The number of this send.
    pub(in crate::replication) now: u64,
    /// Whether there are enough clients for shared chunks to be worth a few bits.
    pub(in crate::replication) is_crowded: bool,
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
struct Pass<'a, O> {
    world: &'a World,
    encoder: &'a mut Encoder,
    outlet: &'a mut O,
    now: u64,
    is_crowded: bool,
    sent: Sent,
}

impl Subscriber {
    pub(in crate::replication) fn send(
        &mut self,
        snapshot: SharedSnapshot<'_>,
        sending: SendContext<'_>,
        outlet: &mut impl Outlet,
    ) -> Sent {
        let SharedSnapshot {
            blocks: shared,
            backlog,
            encoder,
            now,
            is_crowded,
        } = snapshot;
        let SendContext {
            world,
            patience,
            allowance,
            ..
        } = sending;
        let since = *self.since.get_or_insert(now);
        self.forget_the_unacknowledged(now, world.registry.protocol.send_rate.into());
        if backlog.is_empty() && self.backlog.ids().is_empty() {
            return Sent::default();
        }

        let mut pass = Pass {
            world,
            encoder,
            outlet,
            now,
            is_crowded,
            sent: Sent::default(),
        };
        let (mut private, mut own) = (
            std::mem::take(&mut self.private),
            std::mem::take(&mut self.backlog),
        );
        let is_over_budget = self.scheduler.begin(allowance);
        for (ids, blocks) in [(own.ids(), &mut private), (backlog, &mut *shared)] {
            for &id in ids {
                let (block, delivery) = (blocks.entry(id), self.deliveries.entry(id));
                if !delivery.is_behind(block, since) {
                    continue;
                }
                block.wanted_on = world.tick;
                let rows = delivery.due_rows(block, since, now, patience);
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
                let blocks = if id.view == View::Shared {
                    &mut *shared
                } else {
                    &mut private
                };
                let before = pass.sent.bits;
                self.send_block(&mut pass, id, blocks.entry(id), rows, is_all);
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
        let baseline = delivery.baseline(
            block.newest.send,
            rows,
            pass.is_crowded && id.view == View::Shared,
        );
        if is_all {
            delivery.handle_sent(block, pass.now);
        }
        if id.view != View::Shared {
            let horizon = delivery.horizon() * pass.world.registry.send_interval;
            block.track.trim(1, Tick(horizon));
        }
        // Two chunks of over half a datagram cannot share one.
        let was_large = delivery.size.0 as usize > MAX_CHUNK_BITS / 2 && rows.count_ones() > 1;
        let chunk = (!was_large).then(|| pass.encoder.chunk(pass.world, id, block, rows, baseline));
        let (newest, before) = (block.newest, pass.sent.bits);
        match chunk {
            Some(chunk) if chunk.heavy == 0 && chunk.span.len <= MAX_CHUNK_BITS / 2 => {
                delivery.size = (chunk.span.len as u32, chunk.count);
                pass.sent.bits += chunk.span.len;
                let datagram = pass.outlet.send_chunk(&pass.encoder.bits, chunk.span);
                return self.expect(
                    datagram,
                    pass.now,
                    id,
                    newest.send,
                    rows,
                    newest.streamed & !rows,
                );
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
        let newest = block.newest;
        let baseline = (self.deliveries.entry(id)).baseline(
            newest.send,
            rows,
            pass.is_crowded && id.view == View::Shared,
        );
        let chunk = pass.encoder.chunk(pass.world, id, block, rows, baseline);
        let (light, mut heavy) = (rows & !chunk.heavy, chunk.heavy);
        if chunk.span.len > MAX_CHUNK_BITS / 2 && light.count_ones() > 1 {
            self.send_in_halves(pass, id, block, light);
        } else if chunk.span.len > MAX_CHUNK_BITS {
            heavy = rows;
        } else if light != 0 {
            pass.sent.bits += chunk.span.len;
            let datagram = pass.outlet.send_chunk(&pass.encoder.bits, chunk.span);
            self.expect(
                datagram,
                pass.now,
                id,
                newest.send,
                light,
                newest.streamed & !light,
            );
        }
        each_slot(heavy).for_each(|slot| self.stream_row(pass, id, block, slot));
    }

    /// Notes that a datagram has these `rows` of the frame `send`, and not the `others`.
    #[inline]
    fn expect(
        &mut self,
        datagram: u64,
        sent_on: u64,
        block: BlockId,
        send: u64,
        rows: Slots,
        others: Slots,
    ) {
        if let Some(SentPart {
            datagram: last,
            part: Some(part),
            ..
        }) = self.sent.back_mut()
            && let Extent::Whole(count) = &mut part.extent
            && (*last, part.send, others) == (datagram, send, 0)
            && (BlockId {
                number: part.block.number + *count,
                ..part.block
            }) == block
        {
            *count += 1;
            return;
        }
        let extent = if others == 0 {
            Extent::Whole(1)
        } else {
            Extent::Some { rows, others }
        };
        let part = Some(Part {
            block,
            send,
            extent,
        });
        self.sent.push_back(SentPart {
            datagram,
            sent_on,
            part,
        });
    }

    fn stream_row(
        &mut self,
        pass: &mut Pass<'_, impl Outlet>,
        id: BlockId,
        block: &Block,
        slot: usize,
    ) {
        let frame = block
            .track
            .newest()
            .expect("a heavy row comes from a frame");
        let epoch = frame.epoch(slot).expect("a streamed slot is filled");
        let (handle, out) = (
            RowHandle {
                block: id,
                slot,
                epoch,
            },
            &mut self.scratch,
        );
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
