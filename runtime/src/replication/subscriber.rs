//! The server's record of one client: its private blocks, what it has, and what is on its way.

mod mirror;
mod sending;

use std::{
    collections::{HashMap, VecDeque},
    time::Duration,
};

use self::sending::Due;
pub(crate) use self::sending::{Sending, Sent};
use super::{
    block::Block,
    change::Stream,
    delivery::Delivery,
    priority::Claim,
    seat::{BlockId, BlockMap, Seat, View},
    seating::Seating,
};
use crate::{
    clock::Tick,
    wire::BitWriter,
    world::{AnyId, Blueprint, Row, Slots},
};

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

#[derive(Debug, Default)]
pub(crate) struct Subscriber {
    pub(super) private: BlockMap<Block>,
    pub(super) stream: Stream,
    pub(super) seating: Seating,
    /// The entities of filtered kinds that the client has been told of, each with its filtered seat
    /// unless it sits with its owner.
    pub(super) known: HashMap<AnyId, Option<Seat>>,
    deliveries: BlockMap<Delivery>,
    /// The blocks with stale rows: those in the owner's view, and the others.
    queues: [Vec<BlockId>; 2],
    sent: VecDeque<SentChunk>,
    /// The heavy rows on the stream, and how many before them have arrived.
    streaming: VecDeque<Part>,
    rows_arrived: u64,
    /// The bits that the client's own entities may take of a sending that is rationed.
    own_credit: isize,
    due: Vec<Due>,
    claims: Vec<Claim>,
    row: Row,
    scratch: BitWriter,
}

impl Subscriber {
    pub(super) fn free_seat(&mut self, blueprint: &Blueprint, seat: Seat, now: Tick) {
        self.private.entry(seat.block).vacate(blueprint, seat, now);
        self.seating.free(seat);
    }

    /// How many rows the blocks in the owner's view hold that the client is behind on.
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
    pub(super) fn handle_change(&mut self, block: BlockId, rows: Slots, now: Tick) {
        let delivery = self.deliveries.entry(block);
        delivery.handle_change(rows);
        if !std::mem::replace(&mut delivery.is_queued, true) {
            delivery.priority.start_waiting(now);
            self.queues[usize::from(!block.is_owners())].push(block);
        }
    }

    /// Sends no more of the shared blocks of the kinds that are now filtered.
    pub(super) fn leave_shared(&mut self, is_filtered: impl Fn(u16) -> bool) {
        self.queues[1].retain(|id| id.view != View::Shared || !is_filtered(id.kind));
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
        let blocks = if part.block.view == View::Shared {
            shared
        } else {
            &self.private
        };
        if let Some(block) = blocks.get(part.block) {
            self.deliveries
                .entry(part.block)
                .handle_ack(&block.track, part.tick, part.rows);
        }
    }
}
