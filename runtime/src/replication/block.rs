//! One block on the server: records its frames, and keeps the chunks encoded from the newest.

use super::{
    chunk::{Baseline, Chunk},
    frames_kept,
    seat::{BlockId, BlockMap, Seat, grown},
};
use crate::{
    clock::Tick,
    world::{
        Archive, Blob, Blueprint, Place, Row, RowPacker, RowRef, SLOTS, Slots, Track, Warning,
        World, check_value,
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
        let layout = seat.block.layout(blueprint);
        let mut recorded = Recorded::default();
        let row = if layout.is_plain && packed.is_clean() {
            RowRef {
                words: packed.words(),
                blobs: &[],
            }
        } else {
            match self.assemble(world, blueprint, seat, packed, is_last) {
                Some(is_waiting) => recorded.is_waiting = is_waiting,
                None => return recorded,
            }
            self.scratch.as_ref()
        };
        let old = self
            .track
            .newest()
            .and_then(|frame| frame.row_of(seat.slot, seat.epoch));
        if old == Some(row) {
            return recorded;
        }
        let is_spawn = old.is_none();
        let frame = self
            .track
            .record(layout, world.tick, frames_kept(blueprint));
        if is_spawn {
            frame.fill(seat.slot, seat.epoch);
        } else {
            recorded.is_first_change = frame.changed == 0;
            frame.changed |= seat.bit();
            frame.streamed |= seat.bit();
            let last_send = Tick(world.tick.since(Tick(blueprint.send_interval)));
            if self.changed_on.replace(world.tick) < Some(last_send) {
                frame.moving_since = last_send;
            }
        }
        frame.set_row(seat.slot, row);
        recorded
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
            put(&mut self.scratch, &field.place, words);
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
        self.get(Seat::at(kind, false, number * SLOTS, 0).block)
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
    let layout = kind.view(seat.block.is_private);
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

fn put(row: &mut Row, place: &Place, words: &[u32]) {
    match place {
        Place::Lanes(lanes) => {
            let (used, padding) = row.words[lanes.clone()].split_at_mut(words.len());
            used.copy_from_slice(words);
            padding.fill(0);
        }
        Place::Blob(blob) => row.blobs[*blob] = words.into(),
        Place::Withheld => {}
    }
}
