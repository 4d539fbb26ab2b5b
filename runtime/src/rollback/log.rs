//! The log of a match: for each slot, an unbroken track of entries, one a frame.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::{Index, Range},
};

use super::{
    MatchConfig, Slot,
    config::{MIN_LOG_FRAMES, OrderLimits},
    kind::{Batch, Kind, Words},
};
use crate::wire::{BitReader, BitWriter, Malformed};

/// The most entries in one run.
pub(super) const MAX_RUN: u64 = 1024;
/// A log whose orders take more than this is cut to its least length.
const MAX_ORDER_BYTES: usize = 8 << 20;

/// What one slot did on one frame.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Entry {
    /// `None` if the slot had no player.
    pub(super) input: Option<Words>,
    pub(super) orders: Option<Batch>,
}

/// One slot's input queue: its entries so far, and the prediction for those to come.
pub(super) struct Track {
    start: u64,
    entries: VecDeque<Entry>,
    /// The input that is expected after the last.
    guess: Option<Words>,
    /// Orders that have come ahead of their frame's input.
    pub(super) early: BTreeMap<u64, Batch>,
    order_bytes: usize,
}

impl Track {
    /// The first frame that it has no entry for.
    pub(super) fn end(&self) -> u64 {
        self.start + self.entries.len() as u64
    }

    /// Whether the slot had a player on the last frame.
    pub(super) fn is_present(&self) -> bool {
        self.guess.is_some()
    }

    pub(super) fn get(&self, frame: u64) -> Option<&Entry> {
        self.entries
            .get(usize::try_from(frame.checked_sub(self.start)?).ok()?)
    }

    /// The entry for a frame, or else a guess at it.
    pub(super) fn entry(&self, frame: u64) -> Entry {
        self.get(frame).cloned().unwrap_or_else(|| Entry {
            input: self.guess.clone(),
            orders: self.guess.as_ref().and(self.early.get(&frame).cloned()),
        })
    }

    pub(super) fn push(&mut self, kind: &Kind, mut entry: Entry) {
        match self.entries.back() {
            Some(last) if last.input == entry.input => entry.input.clone_from(&last.input),
            _ => self.guess = entry.input.as_ref().map(|words| kind.guess_after(words)),
        }
        self.early.remove(&self.end());
        self.order_bytes += entry.orders.as_ref().map_or(0, |batch| batch.len());
        self.entries.push_back(entry);
    }

    /// Marks the slot as empty on the frames up to `end`.
    pub(super) fn fill(&mut self, kind: &Kind, end: u64) {
        while self.end() < end {
            self.push(kind, Entry::default());
        }
    }

    /// Takes what is new in a run, up to `ceiling`, or up to a frame whose orders have not come.
    /// Returns whether the run starts beyond the track's end, and so is of no use.
    pub(super) fn accept(&mut self, kind: &Kind, run: Run, ceiling: u64) -> bool {
        let has_gap = run.start > self.end();
        for (frame, (mut entry, awaits_orders)) in (run.start..ceiling).zip(run.entries) {
            if frame != self.end() {
                continue;
            }
            if awaits_orders {
                let Some(batch) = self.early.get(&frame) else {
                    break;
                };
                entry.orders = Some(batch.clone());
            }
            self.push(kind, entry);
        }
        has_gap
    }

    /// Writes the entries of `frames`: the first, and as many more as fit `max_bits`. Returns the
    /// frame after the last.
    ///
    /// An entry that repeats the input before it, with no orders, is one bit.
    pub(super) fn write(
        &self,
        kind: &Kind,
        frames: Range<u64>,
        orders: Carry,
        max_bits: usize,
        out: &mut BitWriter,
    ) -> u64 {
        let (mut body, mut before, mut count) = (BitWriter::default(), None::<&Entry>, 0);
        let entries = frames.clone().map_while(|frame| self.get(frame));
        for entry in entries.take(MAX_RUN as usize) {
            let length = body.len();
            let repeats =
                entry.orders.is_none() && before.is_some_and(|it| it.input == entry.input);
            if before.is_some() {
                body.bit(repeats);
            }
            if !repeats {
                write_entry(kind, entry, before, orders, &mut body);
            }
            if count > 0 && body.len() > max_bits {
                body.truncate(length);
                break;
            }
            (before, count) = (Some(entry), count + 1);
        }
        out.golomb(count, 2);
        out.append(&body);
        frames.start + count
    }

    fn trim(&mut self, start: u64) {
        while self.start < start
            && let Some(entry) = self.entries.pop_front()
        {
            self.order_bytes -= entry.orders.map_or(0, |batch| batch.len());
            self.start += 1;
        }
    }
}

/// How a run carries orders.
#[derive(Clone, Copy)]
pub(super) enum Carry {
    /// It says which frames have them. They travel on the stream.
    Marks,
    /// It holds them, within these limits.
    Whole(OrderLimits),
}

fn write_entry(
    kind: &Kind,
    entry: &Entry,
    before: Option<&Entry>,
    carry: Carry,
    out: &mut BitWriter,
) {
    out.bit(entry.input.is_some());
    let Some(words) = &entry.input else { return };
    kind.input
        .write(words, before.and_then(|it| it.input.as_deref()), out);
    if kind.has_orders() {
        out.bit(entry.orders.is_some());
    }
    if let (Some(batch), Carry::Whole(..)) = (&entry.orders, carry) {
        out.golomb(batch.len() as u64, 3);
        out.bytes(batch);
    }
}

/// Entries for consecutive frames, each with whether its orders are elsewhere.
pub(super) struct Run {
    pub(super) start: u64,
    pub(super) entries: Vec<(Entry, bool)>,
}

impl Run {
    pub(super) fn end(&self) -> u64 {
        self.start + self.entries.len() as u64
    }

    pub(super) fn read(
        kind: &Kind,
        start: u64,
        carry: Carry,
        input: &mut BitReader<'_>,
    ) -> Result<Self, Malformed> {
        let count = input.golomb(2)?;
        if count > MAX_RUN {
            return Err(Malformed("a run of inputs is too long"));
        }
        let mut entries: Vec<(Entry, bool)> = Vec::new();
        for _ in 0..count {
            let before = entries.last().map(|(entry, _)| &entry.input);
            let (mut entry, mut has_orders) = (Entry::default(), false);
            if before.is_some() && input.bit()? {
                entry.input = before.cloned().flatten();
            } else if input.bit()? {
                entry.input = Some(kind.read_input(before.and_then(Option::as_deref), input)?);
                has_orders = kind.has_orders() && input.bit()?;
            }
            if let (true, Carry::Whole(limits)) = (has_orders, carry) {
                let length = input.golomb(3)?;
                let batch = input.bytes(length as usize)?;
                kind.check_batch(&batch, limits)?;
                (entry.orders, has_orders) = (Some(batch.into()), false);
            }
            entries.push((entry, has_orders));
        }
        Ok(Self { start, entries })
    }
}

pub(super) struct Log {
    pub(super) tracks: Vec<Track>,
}

impl Index<Slot> for Log {
    type Output = Track;

    fn index(&self, slot: Slot) -> &Track {
        &self.tracks[slot.index()]
    }
}

impl Log {
    /// A log that is empty, and continues from `start`.
    pub(super) fn new(kind: &Kind, slots: usize, start: u64) -> Self {
        let track = |_| Track {
            start,
            entries: VecDeque::new(),
            guess: Some(kind.neutral.clone()),
            early: BTreeMap::new(),
            order_bytes: 0,
        };
        let tracks = (0..slots).map(track).collect();
        Self { tracks }
    }

    /// The log of a new match. No input can be in time for the frames within the input delay.
    pub(super) fn opening(kind: &Kind, config: &MatchConfig) -> Self {
        let mut log = Self::new(kind, config.players, 0);
        for track in &mut log.tracks {
            for _ in 0..config.input_delay {
                track.push(kind, track.entry(track.end()));
            }
        }
        log
    }

    pub(super) fn track_mut(&mut self, slot: Slot) -> Result<&mut Track, Malformed> {
        (self.tracks.get_mut(slot.index())).ok_or(Malformed("a match has no such slot"))
    }

    /// The first frame that is still kept.
    pub(super) fn start(&self) -> u64 {
        self.tracks.iter().map(|it| it.start).max().unwrap_or(0)
    }

    /// The first frame for which some slot has no entry.
    pub(super) fn complete(&self) -> u64 {
        self.tracks.iter().map(Track::end).min().unwrap_or(0)
    }

    /// Replaces `row` with each slot's entry for a frame, guessed where need be.
    pub(super) fn row(&self, frame: u64, row: &mut Vec<Entry>) {
        row.clear();
        row.extend(self.tracks.iter().map(|track| track.entry(frame)));
    }

    /// Forgets what is too far behind `frame`.
    pub(super) fn trim(&mut self, frame: u64, config: &MatchConfig) {
        let order_bytes: usize = self.tracks.iter().map(|it| it.order_bytes).sum();
        let kept = match order_bytes {
            ..=MAX_ORDER_BYTES => config.log_frames,
            _ => MIN_LOG_FRAMES,
        };
        for track in &mut self.tracks {
            track.trim(frame.saturating_sub(kept.into()));
        }
    }
}
