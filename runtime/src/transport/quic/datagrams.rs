//! Keeps outgoing datagrams fresh, and leaves room for streams.
//!
//! quinn sends every datagram that it holds before any stream data, however old they are. So they
//! wait here instead, and are handed over a few at a time and at less than the link's full rate.

use std::{
    collections::VecDeque,
    time::{Duration, Instant},
};

use bytes::Bytes;
use quinn::{Connection, ConnectionStats};

use super::config::{DATAGRAM_BUFFER_BYTES, PACKET_BYTES};

/// The share of the congestion window that datagrams may use, each round trip and in one burst.
const WINDOW_SHARE: f64 = 2.0 / 3.0;

/// The share of the congestion window that may wait inside quinn.
const HANDOVER_SHARE: f64 = 1.0 / 4.0;

/// What a datagram costs beyond its bytes.
const DATAGRAM_OVERHEAD: usize = 32;

/// A datagram that cannot be sent yet is dropped once one this much newer waits behind it.
const MAX_LAG: Duration = Duration::from_millis(50);

/// The oldest are dropped while more than this waits.
const MAX_QUEUED_BYTES: usize = 128 * 1024;

/// Streams count as having their turn for this long after quinn last sent any of their data.
const STREAM_TURN: Duration = Duration::from_millis(250);

/// How often waiting datagrams are tried again.
const RETRY_INTERVAL: Duration = Duration::from_millis(1);

/// A token-bucket pacer in front of a queue that drops from its head.
pub(super) struct DatagramQueue {
    queue: VecDeque<(Instant, Bytes)>,
    queued_bytes: usize,
    /// How many bytes may be handed over now. It may be overdrawn by one datagram.
    credit: f64,
    credited: Instant,
    /// The space in quinn's buffer when it is empty, which is the most that was seen.
    empty_space: usize,
    /// When that buffer was last seen empty.
    emptied: Instant,
    /// How many stream frames quinn has sent, and when that was seen to rise.
    stream_frames: (u64, Instant),
}

impl DatagramQueue {
    pub(super) fn new() -> Self {
        Self {
            queue: VecDeque::new(),
            queued_bytes: 0,
            credit: f64::INFINITY,
            credited: Instant::now(),
            empty_space: 0,
            emptied: Instant::now(),
            stream_frames: (0, Instant::now()),
        }
    }

    pub(super) fn send(&mut self, connection: &Connection, datagrams: Vec<Bytes>) {
        let now = Instant::now();
        self.queued_bytes += datagrams.iter().map(cost).sum::<usize>();
        self.queue
            .extend(datagrams.into_iter().map(|bytes| (now, bytes)));
        self.hand_over(connection, now);
        while let Some(((oldest, _), (newest, _))) = self.queue.front().zip(self.queue.back())
            && (*newest - *oldest > MAX_LAG || self.queued_bytes > MAX_QUEUED_BYTES)
        {
            self.pop();
        }
    }

    /// Hands over what waits as room appears. It never completes, and may be cancelled.
    pub(super) async fn send_rest(&mut self, connection: &Connection) {
        while !self.queue.is_empty() {
            tokio::time::sleep(RETRY_INTERVAL).await;
            self.hand_over(connection, Instant::now());
        }
        std::future::pending().await
    }

    fn hand_over(&mut self, connection: &Connection, now: Instant) {
        if self.queue.is_empty() {
            return;
        }
        let ConnectionStats { path, frame_tx, .. } = connection.stats();
        if frame_tx.stream != self.stream_frames.0 {
            self.stream_frames = (frame_tx.stream, now);
        }
        // quinn keeps the last packet's worth of the window unused.
        let window = path.cwnd.saturating_sub(PACKET_BYTES) as f64;
        let space = connection.datagram_send_buffer_space();
        self.empty_space = self.empty_space.max(space);
        let mut inside = self.empty_space - space;

        // Credit grows only while streams can send, so they get a turn however slow the link is.
        if inside == 0 || now - self.stream_frames.1 < STREAM_TURN {
            let round_trips = (now - self.credited).div_duration_f64(path.rtt.max(RETRY_INTERVAL));
            self.credit += WINDOW_SHARE * window * round_trips;
        }
        self.credit = self.credit.min(WINDOW_SHARE * window);
        self.credited = now;

        // What quinn holds cannot be taken back, so it gets no more while it is stuck.
        if inside == 0 {
            self.emptied = now;
        } else if now - self.emptied > MAX_LAG {
            return;
        }
        let most_inside = ((HANDOVER_SHARE * window) as usize).min(DATAGRAM_BUFFER_BYTES / 2);
        while self.credit > 0.0
            && inside < most_inside
            && let Some(bytes) = self.pop()
        {
            self.credit -= cost(&bytes) as f64;
            inside += cost(&bytes);
            // A datagram may be lost, and the receiving task reports a connection that has ended.
            let _ = connection.send_datagram(bytes);
        }
    }

    fn pop(&mut self) -> Option<Bytes> {
        let (_, bytes) = self.queue.pop_front()?;
        self.queued_bytes -= cost(&bytes);
        Some(bytes)
    }
}

fn cost(datagram: &Bytes) -> usize {
    datagram.len() + DATAGRAM_OVERHEAD
}
