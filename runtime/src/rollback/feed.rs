//! Decides which of a track's entries go in each datagram.
//!
//! On a good link a datagram repeats only the last few changes. Once the other side has seen a gap,
//! it repeats everything that is not acknowledged, so that one arrival makes up for any loss.

use std::{ops::Range, time::Duration};

use super::{datagram::Header, log::Track};

/// How many datagrams a changed input is sure to be in.
const COPIES: u64 = 3;
/// How long a gap is held against a link.
const GAP_MEMORY: Duration = Duration::from_secs(60);
/// The longest wait before something unacknowledged is repeated, or an acknowledgement is sent.
const MAX_PAUSE: Duration = Duration::from_millis(50);
/// Each side sends at least this often.
pub(super) const IDLE_PAUSE: Duration = Duration::from_millis(250);

/// A sliding window over one track: how far the other side has it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Feed {
    /// It has every entry before this frame, or will from the stream.
    pub(super) acked: u64,
    sent: u64,
    /// Since when entries have waited, with none acknowledged.
    waiting_since: Option<Duration>,
}

impl Feed {
    pub(super) fn new(frame: u64) -> Self {
        Self {
            acked: frame,
            sent: frame,
            waiting_since: None,
        }
    }

    pub(super) fn handle_ack(&mut self, frame: u64, track: &Track) {
        let frame = frame.min(track.end());
        if frame > self.acked {
            *self = Self {
                sent: self.sent.max(frame),
                ..Self::new(frame)
            };
        }
    }

    pub(super) fn has_news(&self, track: &Track) -> bool {
        track.end() > self.sent
    }

    pub(super) fn is_waiting(&self, track: &Track) -> bool {
        track.end() > self.acked
    }

    /// Whether nothing has been acknowledged for `patience`. It says so once for each such wait.
    pub(super) fn poll_overdue(
        &mut self,
        track: &Track,
        now: Duration,
        patience: Duration,
    ) -> bool {
        let is_overdue = self.is_waiting(track)
            && now.saturating_sub(*self.waiting_since.get_or_insert(now)) >= patience;
        if is_overdue {
            self.waiting_since = None;
        }
        is_overdue
    }

    /// The frames for the next datagram.
    pub(super) fn take(&mut self, track: &Track, repeats_all: bool) -> Range<u64> {
        let (end, sent) = (track.end(), std::mem::replace(&mut self.sent, track.end()));
        if repeats_all {
            return self.acked..end;
        }
        let is_change = |frame: &u64| track.get(frame - 1) != track.get(*frame);
        let mut changes = (self.acked + 1..end).rev().filter(is_change);
        let start = changes.nth(COPIES as usize - 1).unwrap_or(self.acked);
        start.min(sent.saturating_sub(COPIES - 1)).max(self.acked)..end
    }
}

/// When datagrams go to one other side, and how much they repeat.
#[derive(Debug, Default)]
pub(super) struct Cadence {
    /// Whether a run from the other side was of no use, which it has yet to be told.
    pub(super) saw_gap: bool,
    /// Whether entries have come from it since the last datagram.
    pub(super) owes_ack: bool,
    sent_at: Option<Duration>,
    repeats_until: Duration,
}

impl Cadence {
    pub(super) fn handle_header(&mut self, header: Header, now: Duration) {
        if header.saw_gap {
            self.repeats_until = now.saturating_add(GAP_MEMORY);
        }
    }

    /// The header of the next datagram, which reports each gap once.
    pub(super) fn header(&mut self, lag: Option<f32>) -> Header {
        let saw_gap = std::mem::take(&mut self.saw_gap);
        Header { saw_gap, lag }
    }

    /// Whether to send now and, if so, whether to repeat all that is not acknowledged.
    pub(super) fn poll(
        &mut self,
        now: Duration,
        frame_time: Duration,
        has_news: bool,
        is_waiting: bool,
    ) -> Option<bool> {
        let pause = if is_waiting || self.owes_ack {
            (frame_time * 3 / 2).min(MAX_PAUSE)
        } else {
            IDLE_PAUSE
        };
        if !has_news && self.sent_at.is_some_and(|last| now - last < pause) {
            return None;
        }
        (self.sent_at, self.owes_ack) = (Some(now), false);
        Some(!has_news || now < self.repeats_until)
    }
}
