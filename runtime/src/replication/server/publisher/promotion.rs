//! Moves steady movers from sparse blocks to active ones, and back once they rest.
//!
//! A block has fixed costs in time, bits and history, which a lone mover would pay alone. Clients hear of a
//! move as of a carried row with a new address. That may be lost and come late, so the old row goes on
//! for a while beside the new.

use std::{collections::VecDeque, time::Duration};

use super::Publisher;
use crate::{
    clock::Tick,
    protocol::{AnyId, PeerId, Row, RowRef, SLOTS, Slots, each_slot},
    replication::{
        Outlet,
        coding::handle::{BlockId, RowHandle, View, grown},
    },
    world::{Presence, World},
};

/// A type's movers are gathered once this many of its blocks are sparse. Fewer would gain little.
const MIN_SPARSE_BLOCKS: usize = 4;
/// The most moves in one send, since each takes the room of a spawn on every client's stream.
const MAX_MOVES: usize = 128;
/// A row with more words than this in its blobs costs too much to move.
const MAX_BLOB_WORDS: usize = 32;
/// How long the old row goes on.
const OVERLAP: Duration = Duration::from_millis(400);
/// How long an entity stands still before it moves back.
const REST: Duration = Duration::from_secs(4);

#[derive(Debug, Default)]
pub(super) struct Promotions {
    /// The sparse blocks of this send that have steady movers, in order of kind.
    pub(super) candidates: Vec<(BlockId, Slots)>,
    /// The entities whose old rows go on, each until a tick.
    overlaps: VecDeque<(Tick, AnyId)>,
    /// Those that have been found to be at rest.
    resting: Vec<AnyId>,
    /// Those that have moved in this send, and whose clients must be told.
    moved: Vec<AnyId>,
    row: Row,
}

impl Publisher {
    /// Decides the moves of this send, once it has been captured.
    pub(super) fn move_rows(&mut self, world: &World) {
        let (now, mut candidates) = (world.tick, std::mem::take(&mut self.promotions.candidates));
        self.promotions.moved.clear();
        while let Some((_, id)) = self.promotions.overlaps.pop_front_if(|it| it.0 <= now) {
            if self.shared.active.handle(id).is_some() {
                // A later joiner must not be sent the values that it was left with.
                let handle = RowHandle::shared(id);
                let block = self.shared.wake(handle.block);
                block.activity.overlapping &= !handle.bit();
                block.refill(&self.registry, handle, None, now);
            }
        }
        for blocks in candidates.chunk_by(|a, b| a.0.kind == b.0.kind) {
            let (kind, active) = (blocks[0].0.kind, &self.shared.blocks);
            if blocks.len() < MIN_SPARSE_BLOCKS && active.all(kind, View::Active).is_empty() {
                continue;
            }
            for &(block, slots) in blocks {
                for slot in each_slot(slots).map(|it| block.number as usize * SLOTS + it) {
                    self.promote(world, world.table(kind).slots[slot].id);
                }
            }
        }
        candidates.clear();
        self.promotions.candidates = candidates;
        while self.promotions.moved.len() < MAX_MOVES
            && let Some(id) = self.promotions.resting.pop()
        {
            // A world at rest is sent nothing.
            if self.changed_on[usize::from(id.kind)] == self.send {
                self.demote(world, id);
            }
        }
    }

    /// Finds those that are at rest, and forgets the stays that no rewind can reach.
    pub(super) fn review_active_set(&mut self, now: Tick) {
        let (registry, archive) = (&self.registry, &mut self.shared);
        let rest = registry.rate.ticks(REST) as u64;
        self.promotions.resting.clear();
        archive.active.stays.retain(|&id, stay| {
            let Some(until) = stay.until else {
                let changed = archive.blocks.entry(stay.handle.block).row_changes[stay.handle.slot];
                if now.since(Tick(changed * registry.send_interval)) > rest {
                    self.promotions.resting.push(id);
                }
                return true;
            };
            let frames = stay.handle.block.layout(registry).frames_kept as u64;
            now.since(until) < frames * registry.send_interval
        });
        self.promotions.resting.sort_unstable();
    }

    /// Tells a client of this send's moves.
    pub(crate) fn tell_moves(&mut self, world: &World, peer: PeerId, outlet: &mut impl Outlet) {
        for index in 0..self.promotions.moved.len() {
            let id = self.promotions.moved[index];
            if self.is_known(world, peer, id) && !self.row_for(world, peer, id).block.is_owners() {
                self.tell_new_row(world, peer, id, outlet);
            }
        }
    }

    fn promote(&mut self, world: &World, id: AnyId) {
        let (from, now) = (RowHandle::shared(id), world.tick);
        let is_light =
            |row: RowRef<'_>| row.blobs.iter().map(|it| it.len()).sum::<usize>() <= MAX_BLOB_WORDS;
        // A slow field is blended from rows further back than a move keeps.
        if self.promotions.moved.len() >= MAX_MOVES
            || !from.block.layout(&self.registry).slow.is_empty()
            || !(self.may_move(world, id) && self.shared.row(from).is_some_and(is_light))
            || self.shared.active.stays.contains_key(&id)
        {
            return;
        }
        let to = self.shared.active.insert(id, now);
        self.move_row([from, to], now);
        let block = self.shared.wake(from.block);
        block.activity.promoted |= from.bit();
        // Where each client has blocks of its own, the move is the server's own affair.
        if !self.filtered[usize::from(id.kind)] {
            block.activity.overlapping |= from.bit();
            // A rewind to before now must not blend towards what the slot holds after the overlap.
            block.frame(&self.registry, from.block, 0, now);
            let end = now + self.registry.rate.ticks(OVERLAP).ceil() as u64;
            self.promotions.overlaps.push_back((end, id));
            self.promotions.moved.push(id);
        }
    }

    fn demote(&mut self, world: &World, id: AnyId) {
        let (to, now) = (RowHandle::shared(id), world.tick);
        let Some(from) = self
            .shared
            .active
            .handle(id)
            .filter(|_| self.may_move(world, id))
        else {
            return;
        };
        let changed = self.shared.blocks.entry(from.block).row_changes[from.slot];
        if now.since(Tick(changed * self.registry.send_interval)) as f64
            <= self.registry.rate.ticks(REST)
        {
            return;
        }
        self.shared.blocks.entry(to.block).activity.promoted &= !to.bit();
        self.move_row([from, to], now);
        self.shared.active.remove(id, now);
        self.shared
            .wake(from.block)
            .vacate(&self.registry, from, now);
        if !self.filtered[usize::from(id.kind)] {
            self.promotions.moved.push(id);
        }
    }

    /// Whether nothing else is happening to an entity in this send.
    fn may_move(&self, world: &World, id: AnyId) -> bool {
        self.is_published(id)
            && world.table(id.kind).slots[id.index as usize].presence == Presence::Live
            && !self.owners.contains_key(&id)
            && !self.newly_filtered.contains(&id.kind)
    }

    /// Starts one row where another is, with the intervals that are running there.
    fn move_row(&mut self, [from, to]: [RowHandle; 2], now: Tick) {
        let (registry, row) = (&self.registry, &mut self.promotions.row);
        row.set(self.shared.row(from).expect("a published entity has a row"));
        (self.shared.wake(to.block)).refill(registry, to, Some(row.as_ref()), now);
        let (fields, blocks) = (
            from.block.layout(registry).fields.len(),
            &mut self.shared.blocks,
        );
        let changed = blocks.entry(from.block).row_changes[from.slot];
        *grown(&mut blocks.entry(to.block).row_changes, to.slot) = changed;
        for field in (0..fields).filter(|_| registry.has_intervals) {
            let next = *blocks
                .entry(from.block)
                .next_change(from.slot, fields, field);
            *blocks.entry(to.block).next_change(to.slot, fields, field) = next;
        }
    }

    /// Records in one row what another holds.
    pub(super) fn copy_row(&mut self, [from, to]: [RowHandle; 2], now: Tick) {
        let row = &mut self.promotions.row;
        row.set(self.shared.row(from).expect("a published entity has a row"));
        (self.shared.wake(to.block)).write(&self.registry, to, row.as_ref(), now);
        self.note_recorded(to.block, now);
    }
}
