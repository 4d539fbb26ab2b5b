//! What one client has of one block, and what it should be sent next.

use std::{collections::VecDeque, time::Duration};

use super::{
    chunk::{Baseline, Chunk},
    priority::Priority,
};
use crate::{
    clock::Tick,
    world::{Frame, Slots, Track},
};

/// How many acknowledged frames are remembered.
const MAX_ACKED: usize = 16;
/// A chunk that another client is sent is reused if its baseline is at most this many sends older
/// than this client's best. It costs a few bits, and saves encoding one.
const MAX_SHARING_LAG: u64 = 3;
/// The longest span, in sends, that a slope is measured on. Longer spans lag behind turns, and
/// shorter ones magnify the rounding of each value.
const MAX_SLOPE_SPAN: u64 = 4;
/// How often a frame is sent on consecutive sends, before waiting to hear whether it arrived.
const EAGER_SENDS: u8 = 2;

#[derive(Clone, Copy, Debug)]
struct Acked {
    tick: Tick,
    rows: Slots,
    /// The rows of the frame that the client is not known to have.
    missing: Slots,
}

#[derive(Debug, Default)]
pub(super) struct Delivery {
    /// The rows whose newest value the client is not known to have.
    pub(super) stale: Slots,
    /// The rows that are on their way over the stream.
    pub(super) streaming: Slots,
    pub(super) is_queued: bool,
    pub(super) priority: Priority,
    /// Oldest first.
    acked: VecDeque<Acked>,
    /// How often the block has been sent since it last changed, and when that last was.
    sends: u8,
    sent_at: Duration,
}

impl Delivery {
    pub(super) fn handle_change(&mut self, rows: Slots) {
        self.stale |= rows;
        self.sends = 0;
    }

    /// The client has decoded and stored these rows of the frame of `tick`.
    pub(super) fn handle_ack(&mut self, track: &Track, tick: Tick, rows: Slots) {
        let mut changed_since = 0;
        let mut frames = track.frames().iter().rev();
        let frame = frames.find(|frame| {
            changed_since |= if frame.tick > tick { frame.changed } else { 0 };
            frame.tick <= tick
        });
        let Some(frame) = frame.filter(|frame| frame.tick == tick) else {
            return;
        };
        self.stale &= !rows | changed_since;

        let index = self
            .acked
            .iter()
            .rposition(|acked| acked.tick < tick)
            .map_or(0, |i| i + 1);
        if self.acked.get(index).is_none_or(|acked| acked.tick != tick) {
            self.acked.insert(
                index,
                Acked {
                    tick,
                    rows: 0,
                    missing: 0,
                },
            );
        }
        let acked = &mut self.acked[index];
        acked.rows |= rows;
        acked.missing = frame.streamed & !acked.rows;
        if self.acked.len() > MAX_ACKED {
            self.acked.pop_front();
        }
    }

    /// The rows of the newest frame to send now. None while the last sending may yet be answered.
    pub(super) fn due_rows(&self, newest: &Frame, now: Duration, patience: Duration) -> Slots {
        let is_due = self.sends < EAGER_SENDS || now >= self.sent_at + patience;
        if !is_due || self.stale & !self.streaming == 0 {
            return 0;
        }
        let held = self.acked.back().filter(|acked| acked.tick == newest.tick);
        newest.streamed & !self.streaming & !held.map_or(0, |acked| acked.rows)
    }

    /// All the rows that were due have been sent.
    pub(super) fn handle_sent(&mut self, now: Duration) {
        // Each try after a silence is eager again, so that heavy loss does not cost many waits.
        self.sends = self.sends % EAGER_SENDS + 1;
        self.sent_at = now;
    }

    /// No frame before this tick will be a baseline again.
    pub(super) fn horizon(&self, send_interval: u64) -> Tick {
        let mut whole = self.acked.iter().rev().filter(|acked| acked.missing == 0);
        let newest = whole.next().map_or(Tick(0), |acked| acked.tick);
        let older = whole.find(|acked| newest.since(acked.tick) >= MAX_SLOPE_SPAN * send_interval);
        older.map_or(Tick(0), |acked| acked.tick)
    }

    /// The baseline for these rows of the newest frame. `encoded` holds the chunks at hand.
    pub(super) fn baseline(
        &self,
        track: &Track,
        rows: Slots,
        encoded: &[Chunk],
        send_interval: u64,
    ) -> Option<Baseline> {
        let (oldest, newest) = (track.frames().front()?.tick, track.newest()?.tick);
        let usable = || {
            self.acked
                .iter()
                .rev()
                .filter(move |a| (oldest..newest).contains(&a.tick))
        };
        let best = match usable().next()? {
            latest if latest.missing & rows == 0 => latest,
            _ => usable().max_by_key(|acked| ((acked.rows & rows).count_ones(), acked.tick))?,
        };

        let has_whole = |tick| usable().any(|acked| acked.tick == tick && acked.missing == 0);
        let mut shared = (encoded.iter().filter(|chunk| chunk.rows == rows))
            .filter_map(|chunk| chunk.baseline)
            .filter(|other| other.only.is_none())
            .filter(|other| best.tick.since(other.tick) <= MAX_SHARING_LAG * send_interval);
        let shared =
            shared.find(|other| has_whole(other.tick) && other.older.is_some_and(has_whole));
        if shared.is_some() {
            return shared;
        }

        let span = newest.since(best.tick).min(MAX_SLOPE_SPAN * send_interval);
        let older = (usable().filter(|acked| acked.missing & rows == 0 && acked.tick < best.tick))
            .min_by_key(|acked| best.tick.since(acked.tick).abs_diff(span));
        Some(Baseline {
            tick: best.tick,
            only: (best.missing != 0).then_some(best.rows),
            older: older.map(|acked| acked.tick),
        })
    }
}
