//! The sending half of an end's streams: segmenting, windows and retransmission.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use super::packet::{Ack, Packet, Segment};
use crate::transport::{STREAM_WINDOW, congestion::Window};

/// The most bytes of a message in one segment.
const SEGMENT_BYTES: usize = 1100;

/// How long a segment waits for its ack before any round trip has been measured.
const INITIAL_TIMEOUT: Duration = Duration::from_millis(200);

/// The least that it waits beyond the round trip.
const TIMEOUT_MARGIN: Duration = Duration::from_millis(20);

/// How often a stream that has no room asks whether it has some now.
const BLOCKED_INTERVAL: Duration = Duration::from_millis(100);

/// Selective-repeat ARQ, with a retransmission timer after RFC 6298.
#[derive(Default)]
pub(super) struct Sender {
    streams: Vec<Stream>,
    /// The stream that sends next. They take turns.
    turn: usize,
    window: Window,
    flight_bytes: u64,
    /// The time, stream and offset of each transmission, oldest first. Acked ones leave lazily.
    timers: VecDeque<(Duration, u8, u64)>,
    /// The smoothed round trip and its variation.
    round_trip: Option<(Duration, Duration)>,
    ask_at: Option<Duration>,
    /// The bytes of messages that are not acknowledged.
    pub(super) backlog: usize,
    /// How many messages were ever pushed.
    pub(super) messages: u64,
}

#[derive(Default)]
struct Stream {
    unsent: VecDeque<Arc<[u8]>>,
    /// How much of the first unsent message is in segments already.
    cursor: usize,
    offset: u64,
    limit: u64,
    unacked: BTreeMap<u64, Segment>,
    /// The unacked segments that have timed out, and so are not in flight.
    lost: BTreeSet<u64>,
}

impl Sender {
    pub(super) fn push(&mut self, stream: u8, message: Arc<[u8]>) {
        while self.streams.len() <= usize::from(stream) {
            self.streams.push(Stream {
                limit: STREAM_WINDOW as u64,
                ..Stream::default()
            });
        }
        self.backlog += message.len();
        self.messages += 1;
        self.streams[usize::from(stream)].unsent.push_back(message);
    }

    pub(super) fn handle_ack(&mut self, now: Duration, ack: Ack) {
        let Some(stream) = self.streams.get_mut(usize::from(ack.stream)) else {
            return;
        };
        stream.limit = stream.limit.max(ack.limit);
        let (flight, mut acked) = (self.flight_bytes, 0);
        let mut echoed = ack
            .echo
            .and_then(|(offset, _)| stream.unacked.remove(&offset));
        while let Some(segment) = echoed.take().or_else(|| stream.pop_below(ack.received)) {
            self.backlog -= segment.range.len();
            acked += segment.size();
            if !stream.lost.remove(&segment.offset) {
                self.flight_bytes -= segment.size();
            }
        }
        if let Some((_, sent)) = ack.echo {
            self.window.handle_ack(now, sent, acked, flight);
            let sample = now.saturating_sub(sent);
            self.round_trip = Some(match self.round_trip {
                None => (sample, sample / 8),
                Some((mean, spread)) => (
                    (mean * 7 + sample) / 8,
                    (spread * 3 + mean.abs_diff(sample)) / 4,
                ),
            });
        }
    }

    /// Adds to `out` all that is due and that the windows allow.
    pub(super) fn poll_transmit(&mut self, now: Duration, out: &mut Vec<Packet>) {
        self.expire(now);
        // As in quinn, the last packet's worth of the window stays unused.
        while self.flight_bytes + 2 * (SEGMENT_BYTES as u64) < self.window.bytes()
            && let Some(segment) = self.next_segment(now)
        {
            self.flight_bytes += segment.size();
            self.timers.push_back((now, segment.stream, segment.offset));
            out.push(Packet::Segment(segment));
        }
        if !self.streams.iter().any(Stream::is_blocked) {
            self.ask_at = None;
        } else if *self.ask_at.get_or_insert(now + BLOCKED_INTERVAL) <= now {
            self.ask_at = Some(now + BLOCKED_INTERVAL);
            let blocked = (0..=u8::MAX)
                .zip(&self.streams)
                .filter(|(_, s)| s.is_blocked());
            out.extend(blocked.map(|(number, _)| Packet::Blocked(number)));
        }
    }

    pub(super) fn next_due(&self) -> Option<Duration> {
        let timeout = self.timers.front().map(|(sent, ..)| *sent + self.timeout());
        timeout.into_iter().chain(self.ask_at).min()
    }

    /// How long to wait for an answer before sending again.
    pub(super) fn timeout(&self) -> Duration {
        self.round_trip.map_or(INITIAL_TIMEOUT, |(mean, spread)| {
            mean + TIMEOUT_MARGIN.max(spread * 4)
        })
    }

    fn expire(&mut self, now: Duration) {
        while let Some(&(sent, stream, offset)) = self.timers.front() {
            let due = sent + self.timeout() <= now;
            let stream = &mut self.streams[usize::from(stream)];
            if let Some(segment) = stream.unacked.get(&offset) {
                if !due {
                    return;
                }
                self.flight_bytes -= segment.size();
                stream.lost.insert(offset);
            }
            self.timers.pop_front();
        }
    }

    fn next_segment(&mut self, now: Duration) -> Option<Segment> {
        (0..self.streams.len()).find_map(|_| {
            let number = self.turn % self.streams.len();
            self.turn = number + 1;
            self.streams[number].next_segment(number as u8, now)
        })
    }
}

impl Stream {
    fn is_blocked(&self) -> bool {
        !self.unsent.is_empty() && self.offset >= self.limit
    }

    fn pop_below(&mut self, offset: u64) -> Option<Segment> {
        let first = self.unacked.first_entry()?;
        (*first.key() < offset).then(|| first.remove())
    }

    fn next_segment(&mut self, stream: u8, now: Duration) -> Option<Segment> {
        if let Some(offset) = self.lost.pop_first() {
            return Some(Segment {
                sent: now,
                ..self.unacked[&offset].clone()
            });
        }
        let message = self.unsent.front().filter(|_| !self.is_blocked())?.clone();
        let range = self.cursor..message.len().min(self.cursor + SEGMENT_BYTES);
        self.cursor = range.end;
        if self.cursor == message.len() {
            self.unsent.pop_front();
            self.cursor = 0;
        }
        let segment = Segment {
            stream,
            offset: self.offset,
            message_bytes: message.len() as u64,
            is_last: range.end == message.len(),
            buffer: message,
            range,
            sent: now,
        };
        self.offset += segment.size();
        self.unacked.insert(segment.offset, segment.clone());
        Some(segment)
    }
}
