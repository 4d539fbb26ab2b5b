//! One block on the server: records its frames, and keeps the chunks encoded from the newest.

use super::{
    chunk::{Baseline, Chunk},
    frames_kept,
    seat::{BlockId, BlockMap, Seat, View, grown},
};
use crate::{
    clock::Tick,
    world::{
        Archive, Blob, Blueprint, Frame, Place, Row, RowPacker, RowRef, SLOTS, Slots, Track,
        Warning, World, check_value,
    },
};

/// What became of an entity's packed fields.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Recorded {
    /// The row is the first to change in the block on this tick.
    pub(super) is_first_change: bool,
    /// A field's change is waiting for its interval to pass.
    pub(super) is_waiting: bool,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Block {
    pub(super) track: Track,
    /// The last tick on which a row changed.
    changed_on: Option<Tick>,
    /// The last tick on which slots were filled, and those slots.
    spawned: (Tick, Slots),
    /// For each slot and field, the first tick on which an `interval` lets it change again.
    next_change: Vec<Tick>,
    scratch: Row,
    /// The first `chunk_count` were encoded on the tick `chunks_of`. The others are spare.
    chunks: Vec<Chunk>,
    chunk_count: usize,
    chunks_of: Tick,
}

impl Block {
    pub(super) fn row(&self, seat: Seat) -> Option<RowRef<'_>> {
        self.track.newest()?.row_of(seat.slot, seat.epoch)
    }

    /// Records an entity's fields on the world's tick.
    ///
    /// A field that breaks a limit keeps its last value. If it has none, nothing is recorded.
    /// The last values of an entity that has despawned wait for no interval.
    #[inline]
    pub(super) fn record(
        &mut self,
        world: &mut World,
        blueprint: &Blueprint,
        seat: Seat,
        packed: &RowPacker,
        is_last: bool,
    ) -> Recorded {
        let mut recorded = Recorded::default();
        if seat.block.layout(blueprint).is_plain && packed.is_clean() {
            let row = RowRef {
                words: packed.words(),
                blobs: &[],
            };
            recorded.is_first_change =
                self.write(blueprint, seat, row, world.tick) == Some(seat.bit());
        } else if let Some(is_waiting) = self.assemble(world, blueprint, seat, packed, is_last) {
            let row = std::mem::take(&mut self.scratch);
            recorded.is_first_change =
                self.write(blueprint, seat, row.as_ref(), world.tick) == Some(seat.bit());
            (self.scratch, recorded.is_waiting) = (row, is_waiting);
        }
        recorded
    }

    /// Records a row. If that changed one, returns all the rows that have changed on this tick.
    #[inline]
    pub(super) fn write(
        &mut self,
        blueprint: &Blueprint,
        seat: Seat,
        row: RowRef<'_>,
        now: Tick,
    ) -> Option<Slots> {
        match self.row(seat) {
            Some(old) if old == row => None,
            Some(_) => {
                let frame = self.change(blueprint, seat.block, seat.bit(), now);
                frame.set_row(seat.slot, row);
                Some(frame.changed)
            }
            None => {
                let frame =
                    (self.track).record(seat.block.layout(blueprint), now, frames_kept(blueprint));
                frame.fill(seat.slot, seat.epoch);
                frame.set_row(seat.slot, row);
                self.spawned = (now, self.spawned_on(now) | seat.bit());
                None
            }
        }
    }

    /// The frame of this tick, in which the caller is about to change these rows.
    #[inline]
    pub(super) fn change(
        &mut self,
        blueprint: &Blueprint,
        id: BlockId,
        rows: Slots,
        now: Tick,
    ) -> &mut Frame {
        let frame = (self.track).record(id.layout(blueprint), now, frames_kept(blueprint));
        frame.changed |= rows;
        frame.streamed |= rows;
        let last_send = Tick(now.since(Tick(blueprint.send_interval)));
        if self.changed_on.replace(now) < Some(last_send) {
            frame.moving_since = last_send;
        }
        frame
    }

    /// The slots that were filled on this tick.
    pub(super) fn spawned_on(&self, now: Tick) -> Slots {
        if self.spawned.0 == now {
            self.spawned.1
        } else {
            0
        }
    }

    /// The frame of this tick, if a row changed on it.
    #[inline]
    pub(super) fn changes_on(&self, now: Tick) -> Option<&Frame> {
        self.track.newest().filter(|_| self.changed_on == Some(now))
    }

    /// Builds the row in `scratch`, field by field. Returns whether one is waiting.
    fn assemble(
        &mut self,
        world: &mut World,
        blueprint: &Blueprint,
        seat: Seat,
        packed: &RowPacker,
        is_last: bool,
    ) -> Option<bool> {
        let layout = seat.block.layout(blueprint);
        let old = self
            .track
            .newest()
            .and_then(|frame| frame.row_of(seat.slot, seat.epoch));
        match old {
            Some(old) => self.scratch.set(old),
            None => {
                self.scratch.words.resize(layout.lanes.len(), 0);
                self.scratch
                    .blobs
                    .resize(layout.blobs.len(), Blob::default());
            }
        }
        let mut is_waiting = false;
        for (index, field) in layout.fields.iter().enumerate() {
            let mut words = packed.words_of(index);
            let is_same = |old| field.is_same(layout.field(old, index), words);
            let is_same = old.is_some_and(is_same);
            if matches!(field.place, Place::Withheld) || (is_same && packed.is_clean()) {
                continue;
            }
            if let Err(warning) = check_field(world, blueprint, seat, packed, index) {
                world.warn_once(warning);
                if old.is_some() {
                    continue;
                }
                words = field.default.as_deref()?;
            }
            if is_same {
                continue;
            }
            if field.interval > 0 && !is_last {
                let next = grown(
                    &mut self.next_change,
                    seat.slot * layout.fields.len() + index,
                );
                if old.is_some() && world.tick < *next {
                    is_waiting = true;
                    continue;
                }
                *next = world.tick + if old.is_some() { field.interval } else { 0 };
            }
            self.scratch.put(&field.place, words);
        }
        Some(is_waiting)
    }

    pub(super) fn vacate(&mut self, blueprint: &Blueprint, seat: Seat, now: Tick) {
        if self.row(seat).is_some() {
            let layout = seat.block.layout(blueprint);
            self.track
                .record(layout, now, frames_kept(blueprint))
                .vacate(seat.slot);
        }
    }

    /// The chunks that have been encoded on this tick.
    pub(super) fn chunks(&self, now: Tick) -> &[Chunk] {
        if self.chunks_of == now {
            &self.chunks[..self.chunk_count]
        } else {
            &[]
        }
    }

    /// The chunk of these rows against this baseline, encoded once for all who ask.
    pub(super) fn chunk(
        &mut self,
        blueprint: &Blueprint,
        id: BlockId,
        now: Tick,
        rows: Slots,
        baseline: Option<Baseline>,
    ) -> &Chunk {
        let known = self.chunks(now);
        if let Some(index) = known
            .iter()
            .position(|c| c.rows == rows && c.baseline == baseline)
        {
            return &self.chunks[index];
        }
        let index = known.len();
        (self.chunks_of, self.chunk_count) = (now, index + 1);
        let chunk = grown(&mut self.chunks, index);
        (chunk.rows, chunk.baseline) = (rows, baseline);
        chunk.encode(blueprint, id, &self.track, now);
        chunk
    }
}

impl Archive for BlockMap<Block> {
    fn track(&self, kind: u16, number: usize) -> Option<&Track> {
        self.get(Seat::at(kind, View::Shared, number * SLOTS, 0).block)
            .map(|block| &block.track)
    }
}

fn check_field(
    world: &mut World,
    blueprint: &Blueprint,
    seat: Seat,
    packed: &RowPacker,
    index: usize,
) -> Result<(), Warning> {
    let kind = blueprint.kind(seat.block.kind);
    let layout = seat.block.layout(blueprint);
    let field = &layout.fields[index];
    if matches!(field.place, Place::Lanes(_)) && packed.flags_of(index).is_none() {
        return Ok(());
    }
    let item = || format!("{}.{}", kind.name, field.name);
    check_value(
        world,
        packed,
        index,
        &field.form,
        blueprint.field_rules(),
        item,
    )
}
