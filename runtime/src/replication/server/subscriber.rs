//! The server's record of one client: its private blocks, what it has, and what is on its way.

mod mirror;
mod scheduler;
mod sending;

use std::{collections::VecDeque, sync::Arc};

use rustc_hash::FxHashMap;

use self::scheduler::PriorityScheduler;
pub(super) use self::sending::{Commons, Workspace};
pub(crate) use self::sending::{SendContext, Sent, Turn};
use super::{
    allocator::RowAllocator, archive::Archive, backlog::Backlog, block::Block, delivery::Delivery,
    recent::RecentEvents,
};
use crate::{
    clock::Tick,
    protocol::{AnyId, Row, RowRef, Slots, TypeRegistry},
    replication::{
        Disclosures,
        coding::{
            change::Stream,
            handle::{BlockId, BlockMap, RowHandle},
        },
    },
    wire::{BitWriter, Span},
};

/// Where a client's state goes.
pub(crate) trait Outlet {
    /// Puts a chunk in a datagram, and returns that datagram's number.
    fn send_chunk(&mut self, bits: &BitWriter, span: Span) -> u64;

    /// Puts an item on the ordered stream.
    fn send_change(&mut self, bits: &BitWriter);

    /// How many items that stream has had.
    fn event_count(&self) -> u64;

    /// Has the change hooks of this send, and of later ones, wait until so many have run.
    fn hold_hooks_until(&mut self, events: u64);
}

/// What a datagram or the stream carried of the frames of one send.
#[derive(Clone, Copy, Debug)]
struct Part {
    block: BlockId,
    send: u64,
    extent: Extent,
}

#[derive(Clone, Copy, Debug)]
enum Extent {
    /// All of the frames of this many blocks in a row.
    Whole(u32),
    Some {
        rows: Slots,
        others: Slots,
    },
}

#[derive(Debug)]
struct SentPart {
    datagram: u64,
    /// The send that it went on.
    sent_on: u64,
    /// Until it is acknowledged.
    part: Option<Part>,
}

/// The replication state of one client, on the server.
#[derive(Debug, Default)]
pub(crate) struct Subscriber {
    pub(super) private: BlockMap<Block>,
    pub(super) backlog: Backlog,
    pub(super) stream: Stream,
    pub(super) allocator: RowAllocator,
    /// The entities of filtered kinds that the client has been told of, each with its filtered row
    /// unless it sits with its owner.
    pub(super) known: FxHashMap<AnyId, Option<RowHandle>>,
    /// What it has lately been told of, which the world borrows between sends.
    pub(super) disclosures: Arc<Disclosures>,
    pub(super) recent: RecentEvents,
    /// The entities whose rows the calls of this send wait for, until those have been sent.
    pub(super) awaited: Vec<AnyId>,
    /// The send on which it was introduced, whose spawns brought every row as it was then.
    since: Option<u64>,
    /// The last send on which it had its turn, and the last on which its filtered blocks caught up.
    pub(super) last_turn: Option<u64>,
    mirrored_on: Option<u64>,
    /// How many `visible_if` fields those hid then.
    hidden_fields: u32,
    deliveries: BlockMap<Delivery>,
    sent: VecDeque<SentPart>,
    /// The newest send of which a datagram has been acknowledged.
    acked_send: u64,
    /// The heavy rows on the stream, and how many before them have arrived.
    streaming: VecDeque<Part>,
    rows_arrived: u64,
    scheduler: PriorityScheduler,
    row: Row,
    scratch: BitWriter,
}

impl Subscriber {
    pub(super) fn free_row(&mut self, registry: &TypeRegistry, handle: RowHandle, now: Tick) {
        let block = self.private.entry(handle.block);
        block.vacate(registry, handle, now);
        self.allocator.free(handle);
    }

    /// Shares its disclosures at the end of the send on `now`, if it has been sent the world.
    pub(super) fn lend(&mut self, now: Tick) -> Option<Arc<Disclosures>> {
        self.since?;
        if self.disclosures.introduced_on.is_none() {
            Arc::make_mut(&mut self.disclosures).introduced_on = Some(now);
        }
        Some(self.disclosures.clone())
    }

    /// How many rows the blocks in the owner's view hold that the client is behind on.
    pub(super) fn private_rows_due(&self) -> u32 {
        let ids = self.backlog.ids().iter().take_while(|id| id.is_owners());
        let due = ids.filter_map(|&id| {
            let (block, new) = (self.private.get(id)?, Delivery::default());
            let delivery = self.deliveries.get(id).unwrap_or(&new);
            (delivery.is_behind(block, self.since?)).then(|| block.newest.streamed.count_ones())
        });
        due.sum()
    }

    /// The newest values of a row that it has been given.
    pub(super) fn row<'a>(&'a self, shared: &'a Archive, handle: RowHandle) -> RowRef<'a> {
        let row = self
            .block(shared, handle)
            .and_then(|block| block.row(handle));
        row.expect("a published entity has a row")
    }

    fn block<'a>(&'a self, shared: &'a Archive, handle: RowHandle) -> Option<&'a Block> {
        match handle.block.view.is_private() {
            true => self.private.get(handle.block),
            false => shared.blocks.get(handle.block),
        }
    }

    /// The send on which a row last changed, if the client may lack that.
    pub(super) fn unacknowledged_change(&self, shared: &Archive, handle: RowHandle) -> Option<u64> {
        let (changed, since) = (
            self.block(shared, handle)?.last_change(handle.slot)?,
            self.since?,
        );
        let delivery = self.deliveries.get(handle.block);
        (changed > delivery.map_or(since, |it| it.known(handle.slot, since))).then_some(changed)
    }

    pub(super) fn handle_ack(&mut self, datagram: u64) {
        let first = self.sent.partition_point(|sent| sent.datagram < datagram);
        for index in first..self.sent.len() {
            let sent = &mut self.sent[index];
            let Some(part) = sent.part.take_if(|_| sent.datagram == datagram) else {
                break;
            };
            self.acked_send = self.acked_send.max(sent.sent_on);
            self.acknowledge(part);
        }
    }

    /// The client has received `count` heavy rows in all.
    pub(super) fn handle_rows_arrived(&mut self, count: u64) {
        while self.rows_arrived < count
            && let Some(part) = self.streaming.pop_front()
        {
            self.rows_arrived += 1;
            if let Extent::Some { rows, .. } = part.extent {
                self.deliveries.entry(part.block).set_streaming(rows, false);
            }
            self.acknowledge(part);
        }
    }

    fn acknowledge(&mut self, part: Part) {
        let (block, send) = (part.block, part.send);
        match part.extent {
            Extent::Whole(count) => {
                let run =
                    &mut self.deliveries.all_mut(block.kind, block.view)[block.number as usize..];
                (run[..count as usize].iter_mut()).for_each(|delivery| delivery.handle_ack(send));
            }
            Extent::Some { rows, others } => {
                (self.deliveries.entry(block)).handle_partial_ack(send, rows, others)
            }
        }
    }
}
