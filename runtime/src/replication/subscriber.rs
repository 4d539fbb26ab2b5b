//! The server's record of one client: its private blocks, what it has, and what is on its way.

use std::{
    collections::{BTreeSet, VecDeque},
    time::Duration,
};

use super::{
    block::Block,
    change::Stream,
    delivery::Delivery,
    seat::{BlockId, BlockMap, Seat, grown},
};
use crate::{
    clock::Tick,
    wire::BitWriter,
    world::{Blueprint, Slots, each_slot},
};

/// The most state that one client is sent at once. Blocks that miss out go first next time.
const MAX_BITS_PER_SEND: usize = 48 * 1024 * 8;
/// The largest chunk. It leaves room in a datagram for the header.
const MAX_CHUNK_BITS: usize = 1060 * 8;
/// How long a chunk waits for its acknowledgement.
const ACK_WINDOW: Duration = Duration::from_secs(4);

/// Where a client's state goes.
pub(crate) trait Outlet {
    /// Puts a chunk in a datagram, and returns that datagram's number.
    fn send_chunk(&mut self, bits: &BitWriter) -> u64;

    /// Puts an item on the ordered stream.
    fn send_change(&mut self, bits: &BitWriter);
}

/// Some rows of one frame.
#[derive(Clone, Copy, Debug)]
struct Part {
    block: BlockId,
    tick: Tick,
    rows: Slots,
}

#[derive(Debug)]
struct SentChunk {
    datagram: u64,
    at: Duration,
    part: Part,
}

/// The private seats of one entity type.
#[derive(Debug, Default)]
struct Seating {
    epochs: Vec<u32>,
    vacant: BTreeSet<usize>,
}

/// What one sending to one client needs to know.
#[derive(Clone, Copy)]
pub(super) struct Sending<'a> {
    pub(super) blueprint: &'a Blueprint,
    pub(super) tick: Tick,
    pub(super) now: Duration,
    /// How long an acknowledgement may take.
    pub(super) patience: Duration,
}

#[derive(Debug, Default)]
pub(crate) struct Subscriber {
    pub(super) private: BlockMap<Block>,
    pub(super) stream: Stream,
    seating: Vec<Seating>,
    deliveries: BlockMap<Delivery>,
    /// The blocks with stale rows, longest waiting first: the private ones, and the shared ones.
    queues: [VecDeque<BlockId>; 2],
    sent: VecDeque<SentChunk>,
    /// The heavy rows on the stream, and how many before them have arrived.
    streaming: VecDeque<Part>,
    rows_arrived: u64,
    scratch: BitWriter,
}

impl Subscriber {
    pub(super) fn take_seat(&mut self, kind: u16) -> Seat {
        let seating = grown(&mut self.seating, kind.into());
        let position = seating.vacant.pop_first().unwrap_or(seating.epochs.len());
        let epoch = grown(&mut seating.epochs, position);
        *epoch = epoch.wrapping_add(1);
        Seat::at(kind, true, position, *epoch)
    }

    pub(super) fn free_seat(&mut self, blueprint: &Blueprint, seat: Seat, now: Tick) {
        self.private.entry(seat.block).vacate(blueprint, seat, now);
        self.seating[usize::from(seat.block.kind)]
            .vacant
            .insert(seat.position());
    }

    /// How many rows the private blocks hold that the client is behind on.
    pub(super) fn private_rows_due(&self) -> u32 {
        let due = self.queues[0].iter().filter_map(|&id| {
            let streamed = self.private.get(id)?.track.newest()?.streamed;
            (self.deliveries.get(id)?.stale & streamed != 0).then(|| streamed.count_ones())
        });
        due.sum()
    }

    pub(super) fn is_stale(&self, seat: Seat) -> bool {
        (self.deliveries.get(seat.block)).is_some_and(|delivery| delivery.stale & seat.bit() != 0)
    }

    #[inline]
    pub(super) fn handle_change(&mut self, block: BlockId, rows: Slots) {
        let delivery = self.deliveries.entry(block);
        delivery.handle_change(rows);
        if !std::mem::replace(&mut delivery.is_queued, true) {
            self.queues[usize::from(!block.is_private)].push_back(block);
        }
    }

    pub(super) fn handle_ack(&mut self, shared: &BlockMap<Block>, datagram: u64) {
        let mut index = self.sent.partition_point(|sent| sent.datagram < datagram);
        while let Some(sent) = self
            .sent
            .get(index)
            .filter(|sent| sent.datagram == datagram)
        {
            self.acknowledge(shared, sent.part);
            index += 1;
        }
    }

    /// The client has received `count` heavy rows in all.
    pub(super) fn handle_rows_arrived(&mut self, shared: &BlockMap<Block>, count: u64) {
        while self.rows_arrived < count
            && let Some(part) = self.streaming.pop_front()
        {
            self.rows_arrived += 1;
            self.deliveries.entry(part.block).streaming &= !part.rows;
            self.acknowledge(shared, part);
        }
    }

    fn acknowledge(&mut self, shared: &BlockMap<Block>, part: Part) {
        let blocks = if part.block.is_private {
            &self.private
        } else {
            shared
        };
        if let Some(block) = blocks.get(part.block) {
            self.deliveries
                .entry(part.block)
                .handle_ack(&block.track, part.tick, part.rows);
        }
    }

    /// Sends the blocks that the client is behind on.
    pub(super) fn send(
        &mut self,
        shared: &mut BlockMap<Block>,
        sending: Sending<'_>,
        outlet: &mut impl Outlet,
    ) {
        while self
            .sent
            .front()
            .is_some_and(|sent| sent.at + ACK_WINDOW < sending.now)
        {
            self.sent.pop_front();
        }
        let mut private = std::mem::take(&mut self.private);
        let mut spent = 0;
        for (queue, blocks) in [&mut private, shared].into_iter().enumerate() {
            // Each queue has a budget of its own, so that neither starves the other.
            let budget = spent + MAX_BITS_PER_SEND;
            for _ in 0..self.queues[queue].len() {
                let Some(id) = self.queues[queue].pop_front_if(|_| spent < budget) else {
                    break;
                };
                let (block, delivery) = (blocks.entry(id), self.deliveries.entry(id));
                let newest = block.track.newest().expect("a block is queued by a frame");
                delivery.stale &= newest.streamed;
                delivery.is_queued = delivery.stale != 0;
                if delivery.is_queued {
                    let rows = delivery.poll_rows(newest, sending.now, sending.patience);
                    spent += self.send_rows(id, block, rows, sending, outlet);
                    self.queues[queue].push_back(id);
                }
            }
        }
        self.private = private;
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
        let Sending {
            blueprint, tick, ..
        } = sending;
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
        let (age, out) = (sending.tick.since(frame.tick), &mut self.scratch);
        out.clear();
        self.stream
            .write_heavy_row(sending.blueprint, seat, age, frame.row(slot), out);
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
