//! Codes rows of a frame against frames that the client has. Each chunk decodes alone.
//!
//! A row is *kept* if the base frame has the same occupant, and *fresh* otherwise. A kept row that
//! has changed at any time since the base has *moved*.

use super::{
    blobs::{self, BlobWriter},
    columns::{self, ColumnWriter, Prediction},
    handle::{BlockId, BlockMap},
    rows, subset,
};
use crate::{
    clock::Tick,
    protocol::{Layout, Slots, TypeRegistry, each_slot},
    replication::{BlockHistory, BlockSnapshot},
    wire::{BitReader, BitWriter, Malformed, Span},
    world::World,
};

/// A fresh row with more words than this in its blobs goes on the stream, where it is a delta from
/// its spawn.
const MAX_FRESH_BLOB_WORDS: usize = 32;
/// So does a moved row whose blobs changed by more bits than this.
const MAX_MOVED_BLOB_BITS: usize = 4096;

/// A block that has been changing for this many sends is said to have done so for exactly this many.
const LONG_RUN: u64 = 8;

/// The acknowledged frames that a chunk is coded against, by the numbers of their sends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Baseline {
    pub(crate) base: u64,
    /// An earlier frame, of which the client has all the chunk's rows, to extrapolate from. With
    /// none, it is the base.
    pub(crate) older: u64,
    /// The rows of the base that the client is not known to have.
    pub(crate) missing: Slots,
}

/// A chunk, ready for any client that has its baseline.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Chunk {
    baseline: Option<Baseline>,
    /// The rows that were asked for, and their count.
    rows: Slots,
    pub(crate) count: u8,
    /// Those of them that it leaves out, as too large for a datagram.
    pub(crate) heavy: Slots,
    pub(crate) span: Span,
    /// The chunk of the same block that was encoded before it.
    previous: Option<u32>,
}

/// Where a block's newest chunk is, if it is of the sending under way or, in a private block, for the client in turn.
#[derive(Clone, Copy, Debug)]
struct Bookmark {
    turn: u64,
    chunk: u32,
}

/// A delta encoder with a cache. It holds the chunks of one sending, end to end.
#[derive(Default)]
pub(crate) struct Encoder {
    pub(crate) bits: BitWriter,
    chunks: Vec<Chunk>,
    bookmarks: BlockMap<Option<Bookmark>>,
    /// Counts the turns of clients, and of sendings. The second is the count when this sending began.
    turn: u64,
    sending: u64,
    columns: ColumnWriter,
    pub(crate) blobs: BlobWriter,
    scratch: BitWriter,
    blob_bits: BitWriter,
}

impl Encoder {
    pub(crate) fn begin(&mut self) {
        self.bits.clear();
        self.chunks.clear();
        self.blobs.clear();
        self.next_client();
        self.sending = self.turn;
    }

    /// Forgets the chunks of private blocks, whose names the next client has too.
    pub(crate) fn next_client(&mut self) {
        self.turn += 1;
    }

    /// The chunk of these rows against this baseline, encoded once for all who ask.
    #[inline]
    pub(crate) fn chunk(
        &mut self,
        world: &World,
        id: BlockId,
        history: &BlockHistory,
        rows: Slots,
        baseline: Option<Baseline>,
    ) -> Chunk {
        let turn = if id.view.is_private() {
            self.turn
        } else {
            self.sending
        };
        let bookmark = self.bookmarks.entry(id);
        let previous = bookmark.filter(|it| it.turn == turn).map(|it| it.chunk);
        let mut next = previous;
        while let Some(chunk) = next.map(|index| &self.chunks[index as usize]) {
            if chunk.baseline == baseline && chunk.rows == rows {
                return *chunk;
            }
            next = chunk.previous;
        }
        let (start, chunk) = (self.bits.len(), self.chunks.len() as u32);
        *bookmark = Some(Bookmark { turn, chunk });
        let heavy = self.encode(world, id, history, rows, baseline);
        let (span, count) = (self.bits.seal(start), rows.count_ones() as u8);
        let chunk = Chunk {
            baseline,
            rows,
            count,
            heavy,
            span,
            previous,
        };
        self.chunks.push(chunk);
        chunk
    }

    /// Encodes rows of the history's newest frame, and returns those that are too heavy.
    #[inline(never)]
    fn encode(
        &mut self,
        world: &World,
        id: BlockId,
        history: &BlockHistory,
        rows: Slots,
        baseline: Option<Baseline>,
    ) -> Slots {
        let (registry, now) = (&*world.registry, world.tick);
        let (layout, interval) = (id.layout(registry), registry.send_interval);
        let frame = history
            .newest()
            .expect("a block is sent because it has a frame");
        let (base, changed) = baseline
            .and_then(|it| history.changes_since(Tick(it.base * interval)))
            .unzip();
        let older = (baseline.filter(|it| it.older < it.base))
            .and_then(|it| history.at(Tick(it.older * interval)));
        let missing = baseline.map_or(0, |it| it.missing);

        let held = base.map_or(0, |base| base.streamed & !missing);
        let kept = base.map_or(0, |base| frame.same_occupants(base, rows & held));
        // A row counts as changed if it changed at any send since the baseline, or A, B, A would be lost.
        let moved = kept & changed.unwrap_or(0);

        let fresh = rows & !kept;
        let heavy = self.encode_blobs(layout, frame, base, moved, fresh);
        let [kept, moved, fresh] = [kept, moved, fresh].map(|rows| rows & !heavy);

        let out = &mut self.bits;
        id.write(registry, out);
        // A division takes long, and most games that care send on every tick or every other.
        let in_sends = |ticks: u64| {
            if interval <= 2 {
                ticks >> (interval - 1)
            } else {
                ticks / interval
            }
        };
        let sends = |later: Tick, earlier: &BlockSnapshot| in_sends(later.since(earlier.tick));
        out.golomb(sends(now, frame), 0);
        if !layout.interpolated.is_empty() {
            let run = in_sends(frame.tick.since(frame.moving_since));
            out.golomb(if run < LONG_RUN { run } else { 0 }, 0);
        }
        out.bit(base.is_some());
        if let Some(base) = base {
            out.golomb(sends(frame.tick, base) - 1, 1);
            out.golomb(older.map_or(0, |older| sends(base.tick, older)), 1);
            out.bit(missing != 0);
            subset::write(kept, if missing == 0 { held } else { Slots::MAX }, out);
            subset::write(moved, kept, out);
        }
        subset::write(!kept & !fresh, !kept, out);
        each_slot(fresh).for_each(|slot| out.golomb(frame.epoch(slot).unwrap_or(0).into(), 1));
        if let Some(base) = base.filter(|_| moved != 0) {
            let prediction =
                Prediction::new(frame, base, older.map(|older| (older, older.streamed)));
            self.encode_moved(layout, [frame, base], moved, prediction);
        }
        let out = &mut self.bits;
        self.columns
            .write(&layout.lanes, frame, fresh, Prediction::default(), out);
        out.append(&self.blob_bits);
        heavy
    }

    /// Encodes the lanes of the `moved` rows by rows or by columns, whichever is shorter.
    fn encode_moved(
        &mut self,
        layout: &Layout,
        frames: [&BlockSnapshot; 2],
        moved: Slots,
        prediction: Prediction<'_>,
    ) {
        let (lanes, out, by_rows) = (&layout.lanes, &mut self.bits, &mut self.scratch);
        match moved.count_ones() {
            1 => rows::write(lanes, frames, moved, prediction, out),
            ..=rows::MAX_ROWS => {
                let start = out.len();
                out.bit(false);
                (self.columns).write(lanes, frames[0], moved, prediction, out);
                by_rows.clear();
                by_rows.bit(true);
                rows::write(lanes, frames, moved, prediction, by_rows);
                if by_rows.len() < out.len() - start {
                    out.truncate(start);
                    out.append(by_rows);
                }
            }
            _ => (self.columns).write(lanes, frames[0], moved, prediction, out),
        }
    }

    /// Encodes the blobs of the rows that are light enough, and returns the others.
    fn encode_blobs(
        &mut self,
        layout: &Layout,
        frame: &BlockSnapshot,
        base: Option<&BlockSnapshot>,
        moved: Slots,
        fresh: Slots,
    ) -> Slots {
        let (out, mut heavy) = (&mut self.blob_bits, 0);
        out.clear();
        if layout.blobs.is_empty() {
            return heavy;
        }
        for slot in each_slot(moved | fresh) {
            let (start, blobs) = (out.len(), frame.row(slot).blobs);
            let has_moved = moved >> slot & 1 == 1;
            let base = base.filter(|_| has_moved).map(|it| it.row(slot).blobs);
            let words = || blobs.iter().map(|blob| blob.len()).sum::<usize>();
            let is_light = (base.is_some() || words() <= MAX_FRESH_BLOB_WORDS) && {
                self.blobs.write(layout, blobs, base, out);
                out.len() - start <= MAX_MOVED_BLOB_BITS
            };
            if !is_light {
                out.truncate(start);
                heavy |= 1 << slot;
            }
        }
        heavy
    }
}

/// Decodes the chunk after a block's id, in a packet of tick `now`.
///
/// Returns `None` if its baseline is gone, which only happens to a packet that is very late.
pub(crate) fn decode(
    registry: &TypeRegistry,
    id: BlockId,
    history: &mut BlockHistory,
    now: Tick,
    input: &mut BitReader<'_>,
) -> Result<Option<BlockSnapshot>, Malformed> {
    let layout = id.layout(registry);
    input.mark(id.part());
    let mut frame = history.blank(layout, sends_before(registry, now, input.golomb(0)?)?);
    let has_run = !layout.interpolated.is_empty();
    let run = if has_run { input.golomb(0)? } else { 0 };
    let run = if run == 0 { LONG_RUN } else { run };
    let moving_since = sends_before(registry, frame.tick, run).unwrap_or_default();
    let (mut kept, mut moved, mut prediction) = (0, 0, Prediction::default());
    if input.bit()? {
        let base = sends_before(registry, frame.tick, input.golomb(1)?.saturating_add(1))?;
        let older = sends_before(registry, base, input.golomb(1)?)?;
        let (Some(base), Some(older)) = (history.at(base), history.at(older)) else {
            return Ok(None);
        };
        let lacks_rows = input.bit()?;
        kept = subset::read(if lacks_rows { Slots::MAX } else { base.filled }, input)?;
        if kept & !base.filled != 0 {
            return Err(Malformed("a chunk keeps a row that its baseline lacks"));
        }
        moved = subset::read(kept, input)?;
        frame.copy_rows(base, kept);
        frame.filled = kept;
        let older = (older.tick != base.tick).then_some((older, older.filled));
        prediction = Prediction::new(&frame, base, older);
    }
    frame.moving_since = moving_since;
    let fresh = !kept & !subset::read(!kept, input)?;
    for slot in each_slot(fresh) {
        frame.fill(slot, input.golomb_u32(1)?);
    }
    let is_by_rows = registry.version >= 3
        && match moved.count_ones() {
            1 => true,
            2..=rows::MAX_ROWS => input.bit()?,
            _ => false,
        };
    let read = if is_by_rows {
        rows::read
    } else {
        columns::read
    };
    read(&layout.lanes, &mut frame, moved, prediction, input)?;
    columns::read(
        &layout.lanes,
        &mut frame,
        fresh,
        Prediction::default(),
        input,
    )?;
    if !layout.blobs.is_empty() {
        for slot in each_slot(moved | fresh) {
            blobs::read(layout, frame.blobs_mut(slot), moved >> slot & 1 == 1, input)?;
        }
    }
    Ok(Some(frame))
}

/// The tick on which state was sent, `sends` times before `tick`.
pub(crate) fn sends_before(
    registry: &TypeRegistry,
    tick: Tick,
    sends: u64,
) -> Result<Tick, Malformed> {
    let ticks = sends.saturating_mul(registry.send_interval);
    let earlier = tick.0.checked_sub(ticks).map(Tick);
    earlier.ok_or(Malformed("a frame is older than the session"))
}
