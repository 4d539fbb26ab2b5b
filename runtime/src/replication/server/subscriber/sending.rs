//! Sends one client the rows that it is behind on, within its allowance.

use super::{Extent, Outlet, Part, SentPart, Subscriber};
use crate::{
    clock::Tick,
    protocol::{AnyId, PeerId, Slots, each_slot},
    replication::{
        coding::{
            blobs::BlobWriter,
            chunk::Encoder,
            handle::{BlockId, BlockMap, RowHandle, View},
        },
        server::{
            archive::Archive,
            block::{Block, Summary},
        },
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

/// What an overloaded server still sends a client on one send.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Turn {
    #[default]
    Whole,
    /// Of what interest filters, only the things within half its radius.
    Near,
    Skipped,
}

/// What all the clients of one sending share.
#[derive(Clone, Copy)]
pub(in crate::replication) struct Commons<'a> {
    pub(in crate::replication) archive: &'a Archive,
    /// The shared and active blocks that some client may be behind on.
    pub(in crate::replication) backlog: &'a [BlockId],
    /// The number of this send.
    pub(in crate::replication) send: u64,
    /// Whether there are enough clients for shared chunks to be worth a few bits.
    pub(in crate::replication) is_crowded: bool,
}

/// What one thread keeps for the clients that it sends to.
#[derive(Default)]
pub(in crate::replication) struct Workspace {
    pub(in crate::replication) encoder: Encoder,
    /// For each of the common blocks, the last tick on which one of them was behind on it.
    pub(in crate::replication) wanted_on: BlockMap<Tick>,
}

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
    pub(crate) turn: Turn,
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
    /// The number of this send.
    now: u64,
    is_crowded: bool,
    sent: Sent,
}

impl Subscriber {
    pub(in crate::replication) fn send(
        &mut self,
        commons: Commons<'_>,
        Workspace { encoder, wanted_on }: &mut Workspace,
        sending: SendContext<'_>,
        outlet: &mut impl Outlet,
    ) -> Sent {
        let (world, now, allowance) = (sending.world, commons.send, sending.allowance);
        let (since, send_rate) = (
            *self.since.get_or_insert(now),
            world.registry.timing.send_rate,
        );
        self.last_turn = Some(now);
        (self.recent).forget(now, send_rate.into(), sending.events_run);
        self.forget_the_unacknowledged(now, send_rate.into());
        let sent = Sent {
            hidden_fields: self.hidden_fields,
            ..Sent::default()
        };
        if commons.backlog.is_empty() && self.backlog.ids().is_empty() {
            self.awaited.clear();
            return sent;
        }
        encoder.next_client();
        let mut pass = Pass {
            world,
            encoder,
            outlet,
            now,
            is_crowded: commons.is_crowded,
            sent,
        };

        let (mut private, mut own) = (
            std::mem::take(&mut self.private),
            std::mem::take(&mut self.backlog),
        );
        own.retain(&mut private, |id, block| {
            let delivery = self.deliveries.entry(id);
            (block.history).trim(1, Tick(delivery.horizon() * world.registry.send_interval));
            delivery.is_behind(block, since)
        });
        let find = |id: BlockId| {
            let blocks = if id.view.is_private() {
                &private
            } else {
                &commons.archive.blocks
            };
            blocks
                .get(id)
                .expect("a block is listed because it has changed")
        };
        let is_over_budget = self.scheduler.begin(allowance);
        for &id in own.ids().iter().chain(commons.backlog) {
            let (block, delivery) = (find(id), self.deliveries.entry(id));
            if !id.view.is_private() {
                if !delivery.is_behind(block, since) {
                    continue;
                }
                *wanted_on.entry(id) = world.tick;
            }
            let due = delivery.due_rows(block, since, now, sending.patience);
            let rows = match (sending.turn, id.view) {
                (Turn::Near, View::Filtered) if due != 0 => {
                    (self.scheduler).near(id, due, self.allocator.occupants(id), sending)
                }
                _ => due,
            };
            if rows == 0 {
                continue;
            }
            if is_over_budget || pass.sent.bits as isize >= allowance.credit {
                let stale = delivery.stale(block, since);
                self.scheduler.add(id, rows, stale);
            } else {
                self.send_block(&mut pass, id, block, rows, rows == due);
            }
        }
        if self.scheduler.has_candidates() {
            let mut scheduler = std::mem::take(&mut self.scheduler);
            scheduler.choose(self, commons.archive, sending, now, pass.sent.bits);
            let was_limited = scheduler.send(allowance, now, pass.sent.bits, |id, rows, is_all| {
                let (before, is_whole) = (pass.sent.bits, sending.turn == Turn::Whole);
                let is_all = is_all && (is_whole || id.view != View::Filtered);
                self.send_block(&mut pass, id, find(id), rows, is_all);
                pass.sent.bits - before
            });
            pass.sent.was_limited = was_limited;
            self.scheduler = scheduler;
        }
        self.scheduler.end(pass.sent);
        // Otherwise the rows that calls wait for may have been kept back, and for any length of time.
        if !pass.sent.was_limited && sending.turn == Turn::Whole {
            self.awaited.clear();
        }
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
        block: &Block,
        rows: Slots,
        is_all: bool,
    ) {
        let delivery = self.deliveries.entry(id);
        let is_crowded = pass.is_crowded && !id.view.is_private();
        let baseline = delivery.baseline(block.newest.send, rows, is_crowded);
        if is_all {
            delivery.handle_sent(block, pass.now);
        }
        // Two chunks of over half a datagram cannot share one.
        let was_large = delivery.size.0 as usize > MAX_CHUNK_BITS / 2 && rows.count_ones() > 1;
        let chunk = (!was_large).then(|| {
            pass.encoder
                .chunk(pass.world, id, &block.history, rows, baseline)
        });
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
        block: &Block,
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
        block: &Block,
        rows: Slots,
    ) {
        let is_crowded = pass.is_crowded && !id.view.is_private();
        let baseline = (self.deliveries.entry(id)).baseline(block.newest.send, rows, is_crowded);
        let chunk = pass
            .encoder
            .chunk(pass.world, id, &block.history, rows, baseline);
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
            (self.stream).write_heavy_row(
                registry,
                *handle,
                age,
                row.as_ref(),
                (&mut BlobWriter::default(), out),
            );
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
        (self.stream).write_heavy_row(
            &pass.world.registry,
            handle,
            age,
            frame.row(slot),
            (&mut pass.encoder.blobs, out),
        );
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
