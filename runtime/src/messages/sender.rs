//! Carries the game's messages over one connection, a piece at a time.
//!
//! Reliable and bulk messages each have a stream. They are fed to the transport only as it takes
//! them, so that progress can be read and so that they count against no backlog.

use std::{collections::VecDeque, sync::Arc, time::Duration};

use super::{MessageKind, Progress, QueuedMessage, To, Transfer, window::Charge};
use crate::{
    clock::RateLimiter,
    protocol::{BATCH_BYTES, LoggedSink, NUMBER_BITS, PeerId, Tag, TypeRegistry},
    wire::{BitReader, BitWriter, Malformed},
};

/// The most of a message in one piece on a stream, and in one datagram.
const PIECE_BYTES: usize = BATCH_BYTES - 32;
pub(super) const FRAGMENT_BYTES: usize = 1024;
/// What is added to the index of each fragment of a sequenced message. No message has that many.
pub(super) const SEQUENCED: u64 = 1 << 10;

/// Streams are fed while the transport holds less than this.
const FEED_BYTES: usize = 256 * 1024;
/// Unreliable messages leave at this many bytes a second, in bursts of at most this long's worth: 32 KiB.
const DATAGRAM_RATE: u64 = 1 << 20;
const DATAGRAM_BURST: Duration = Duration::from_micros(31_250);
pub(super) const LENGTH_ORDER: u32 = 6;

/// Whose messages they are. Those of one lane never wait for those of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum MessageLane {
    /// A client's, to the server or through it.
    Client,
    /// The server's own.
    Server,
    /// Other players', which the server passes on.
    Relayed,
}

impl MessageLane {
    pub(super) fn fragment_tag(self) -> Tag {
        match self {
            Self::Relayed => Tag::RelayedFragment,
            Self::Client | Self::Server => Tag::Fragment,
        }
    }
}

/// A message in a send queue.
#[derive(Debug)]
struct Queued {
    queued: QueuedMessage,
    /// How many of its bytes have gone.
    done: usize,
    since: Duration,
}

impl Queued {
    fn is_done(&mut self) -> bool {
        self.done == self.queued.message.bytes.len()
    }
}

/// The send queue of one connection's messages, which it cuts into fragments.
#[derive(Debug)]
pub(crate) struct MessageSender {
    lane: MessageLane,
    streams: [u8; 2],
    feed_bytes: usize,
    /// What may be fed though the transport holds more than that.
    granted: isize,
    /// Reliable, bulk and unreliable ones.
    queues: [VecDeque<Queued>; 3],
    /// A client's messages that have gone, and that the server has not finished with.
    unreceipted: VecDeque<Charge>,
    datagram_count: u64,
    datagram_limiter: RateLimiter,
    flushed_at: Duration,
    /// When the streams last took anything or had nothing to take, and the backlog then.
    headway: (Duration, usize),
    scratch: BitWriter,
}

impl MessageSender {
    /// It keeps the transport's backlog well under the configured limit.
    pub(crate) fn new(
        registry: &TypeRegistry,
        lane: MessageLane,
        backlog_bytes: usize,
        datagram_count: u64,
    ) -> Self {
        // Relayed messages leave half of the room to the server's own.
        let share = if lane == MessageLane::Relayed { 2 } else { 1 };
        Self {
            lane,
            streams: registry.message_streams(lane == MessageLane::Relayed),
            feed_bytes: (FEED_BYTES.min(backlog_bytes / 2) / share).max(1),
            granted: 0,
            queues: Default::default(),
            unreceipted: VecDeque::new(),
            datagram_count,
            datagram_limiter: RateLimiter::default(),
            flushed_at: Duration::ZERO,
            headway: (Duration::ZERO, usize::MAX),
            scratch: BitWriter::default(),
        }
    }

    pub(crate) fn push(&mut self, queued: QueuedMessage) {
        let queue = match queued.message.kind {
            MessageKind::Reliable => 0,
            MessageKind::Bulk => 1,
            MessageKind::Unreliable | MessageKind::Sequenced => 2,
        };
        self.queues[queue].push_back(Queued {
            queued,
            done: 0,
            since: self.flushed_at,
        });
    }

    pub(super) fn is_empty(&self) -> bool {
        self.queues.iter().all(VecDeque::is_empty)
    }

    /// Drops the unreliable messages that have waited since before `time`, and not begun to leave.
    pub(super) fn drop_unreliable_from_before(&mut self, time: Duration) {
        let queue = &mut self.queues[2];
        let begun = usize::from(queue.front().is_some_and(|it| it.done > 0));
        let stale = queue.partition_point(|it| it.since < time);
        queue.drain(begun..stale.max(begun));
    }

    /// Goes on over a new connection. What is unreliable has waited too long.
    pub(crate) fn resumed(mut self, now: Duration) -> Self {
        self.queues[2].clear();
        (self.flushed_at, self.headway) = (now, (now, usize::MAX));
        self
    }

    /// Lets this much more be fed, however much the transport holds.
    pub(super) fn grant(&mut self, bytes: usize) {
        self.granted = (self.granted + bytes.cast_signed()).min(PIECE_BYTES.cast_signed());
    }

    /// Whether a reliable or bulk message is waiting.
    pub(crate) fn is_busy(&self) -> bool {
        self.queues[..2].iter().any(|queue| !queue.is_empty())
    }

    /// When the link last took some of one, or there was none.
    pub(crate) fn last_headway(&self) -> Duration {
        self.headway.0
    }

    pub(crate) fn transfers(&self) -> impl Iterator<Item = Transfer> {
        let reliable = self.queues[..2].iter().flatten();
        reliable.map(|Queued { queued, done, .. }| Transfer {
            sender: queued.message.sender,
            to: queued.to,
            is_incoming: false,
            progress: Progress {
                done: *done,
                total: queued.message.bytes.len(),
            },
        })
    }

    /// The server has finished with this much of what was sent.
    pub(crate) fn handle_receipt(&mut self, input: &mut BitReader<'_>) -> Result<(), Malformed> {
        let mut bytes = usize::try_from(input.golomb(LENGTH_ORDER)?).unwrap_or(usize::MAX);
        while let Some(charge) = self.unreceipted.front_mut().filter(|_| bytes > 0) {
            bytes = charge.release(bytes);
            self.unreceipted.pop_front_if(|charge| charge.is_spent());
        }
        Ok(())
    }

    /// Sends what the link has room for, until it has sent `credit` bytes. Returns the bytes on
    /// streams, and those in datagrams.
    pub(crate) fn flush(
        &mut self,
        sink: &mut LoggedSink<'_>,
        now: Duration,
        credit: usize,
    ) -> [u64; 2] {
        self.flushed_at = now;
        // Streams and datagrams share a credit that does not cover both.
        let has_datagrams = !self.queues[2].is_empty();
        let on_streams = self.flush_streams(sink, now, credit >> u32::from(has_datagrams));
        let mut in_datagrams = 0;
        while self.datagram_limiter.debt(now) < DATAGRAM_BURST
            && !self.queues[2].is_empty()
            && (on_streams.min(credit / 2) + in_datagrams) < credit
        {
            let bytes = self.send_fragment(sink);
            let cost = RateLimiter::cost(bytes as u64, DATAGRAM_RATE);
            self.datagram_limiter.spend(cost.unwrap_or_default(), now);
            in_datagrams += bytes;
        }
        [on_streams, in_datagrams].map(|bytes| bytes as u64)
    }

    fn flush_streams(&mut self, sink: &mut LoggedSink<'_>, now: Duration, credit: usize) -> usize {
        if !self.is_busy() {
            self.headway = (now, usize::MAX);
            return 0;
        }
        let backlog = sink.backlog();
        let room = self.feed_bytes.saturating_sub(backlog);
        let granted = usize::try_from(self.granted).unwrap_or(0);
        let fed = self.feed(sink, room.max(granted).min(credit));
        if room == 0 {
            self.granted -= fed.cast_signed();
        }
        // With nothing held, what keeps a message waiting is the credit and not the link.
        if fed > 0 || backlog < self.headway.1 || backlog == 0 {
            self.headway.0 = now;
        }
        self.headway.1 = backlog + fed;
        fed
    }

    /// Hands the transport all that is reliable, before the connection closes.
    pub(crate) fn finish(&mut self, sink: &mut LoggedSink<'_>) {
        self.feed(sink, usize::MAX);
    }

    fn feed(&mut self, sink: &mut LoggedSink<'_>, room: usize) -> usize {
        let mut fed = 0;
        while fed < room && self.is_busy() {
            for queue in 0..2 {
                let Some(Queued { queued, done, .. }) = self.queues[queue].front_mut() else {
                    continue;
                };
                let (bytes, out) = (&queued.message.bytes, &mut self.scratch);
                out.clear();
                if *done == 0 {
                    Tag::Message.write(out);
                    write_heading(queued.heading(), self.lane, out);
                } else {
                    Tag::More.write(out);
                }
                let most = (room.saturating_sub(fed)).clamp(FRAGMENT_BYTES, PIECE_BYTES);
                let piece = &bytes[*done..bytes.len().min(*done + most)];
                let packet = with_body(out, piece);
                sink.send_message(self.streams[queue], packet);
                (*done, fed) = (*done + piece.len(), fed + packet.len());
                if let Some(gone) = self.queues[queue].pop_front_if(Queued::is_done)
                    && self.lane == MessageLane::Client
                {
                    self.unreceipted.extend(Arc::into_inner(gone.queued.charge));
                }
            }
        }
        fed
    }

    fn send_fragment(&mut self, sink: &mut LoggedSink<'_>) -> usize {
        let Some(Queued { queued, done, .. }) = self.queues[2].front_mut() else {
            return 0;
        };
        let (bytes, out) = (&queued.message.bytes, &mut self.scratch);
        self.datagram_count += 1;
        out.clear();
        self.lane.fragment_tag().write(out);
        out.bits(self.datagram_count, NUMBER_BITS);
        write_heading(queued.heading(), self.lane, out);
        let mark = if queued.message.kind == MessageKind::Sequenced {
            SEQUENCED
        } else {
            0
        };
        out.golomb((*done / FRAGMENT_BYTES) as u64 + mark, 0);
        let piece = &bytes[*done..bytes.len().min(*done + FRAGMENT_BYTES)];
        let packet = with_body(out, piece);
        sink.send_datagram(packet);
        *done += piece.len();
        self.queues[2].pop_front_if(Queued::is_done);
        packet.len()
    }
}

/// Writes who a message is from or, if that is the client at this end, for; and then its length.
fn write_heading(
    (sender, to, length): (Option<PeerId>, To, usize),
    lane: MessageLane,
    out: &mut BitWriter,
) {
    match to {
        _ if lane != MessageLane::Client => PeerId::write(sender, out),
        To::All => out.bit(true),
        To::Peer(peer) => {
            out.bit(false);
            PeerId::write(Some(peer), out);
        }
        To::Server => {
            out.bit(false);
            PeerId::write(None, out);
        }
    }
    out.golomb(length as u64, LENGTH_ORDER);
}

/// The packet with which a client would start a message of this `length`.
#[cfg(quic)]
pub(super) fn first_piece(to: To, length: usize, body: &[u8]) -> Vec<u8> {
    let out = &mut BitWriter::default();
    Tag::Message.write(out);
    write_heading((None, to, length), MessageLane::Client, out);
    with_body(out, body).to_vec()
}

impl QueuedMessage {
    fn heading(&self) -> (Option<PeerId>, To, usize) {
        (self.message.sender, self.to, self.message.bytes.len())
    }
}

/// The packet of a header, padded to a whole byte, and a body.
fn with_body<'a>(header: &'a mut BitWriter, body: &[u8]) -> &'a [u8] {
    header.bits(0, (header.len().next_multiple_of(8) - header.len()) as u32);
    header.bytes(body);
    header.finish()
}
