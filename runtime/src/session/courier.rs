//! Carries the game's messages over one connection, a piece at a time.
//!
//! Reliable and bulk messages each have a stream. They are fed to the transport only as it takes
//! them, so that progress can be read and so that they count against no backlog.

mod inbound;

use std::{collections::VecDeque, sync::Arc, time::Duration};

pub(super) use self::inbound::Inbound;
use super::{
    Config, Progress, Transfer, matches,
    packet::{BATCH_BYTES, Tag},
};
use crate::{
    rpc::NUMBER_BITS,
    transport::{ConnectionId, Transport},
    wire::{BitReader, BitWriter, Malformed},
    world::{Blueprint, Charge, MessageKind, Parcel, PeerId, To},
};

/// The most of a message in one piece on a stream, and in one datagram.
const PIECE_BYTES: usize = BATCH_BYTES - 32;
const FRAGMENT_BYTES: usize = 1024;
/// Streams are fed while the transport holds less than this.
const FEED_BYTES: usize = 256 * 1024;
/// Unreliable messages leave at this many bytes a second, in bursts of at most this many.
const DATAGRAM_RATE: f64 = 1024.0 * 1024.0;
const DATAGRAM_BURST: f64 = 32.0 * 1024.0;
const LENGTH_ORDER: u32 = 6;

/// The streams of reliable and of bulk messages.
pub(super) fn streams(blueprint: &Blueprint) -> [u8; 2] {
    [1, 2].map(|n| matches::stream(blueprint) + n)
}

/// The messages that wait to go out.
#[derive(Debug)]
pub(super) struct Outbound {
    is_server: bool,
    streams: [u8; 2],
    feed_bytes: usize,
    /// Reliable, bulk and unreliable ones. Each has the count of its bytes that have gone.
    queues: [VecDeque<(Parcel, usize)>; 3],
    /// A client's messages that have gone, and that the server has not finished with.
    unreceipted: VecDeque<Charge>,
    datagram_count: u64,
    datagram_credit: f64,
    flushed_at: Duration,
    /// When the streams last took anything or had nothing to take, and the backlog then.
    headway: (Duration, usize),
    scratch: BitWriter,
}

impl Outbound {
    /// It keeps the transport's backlog well under the configured limit.
    pub(super) fn new(blueprint: &Blueprint, is_server: bool, config: &Config) -> Self {
        Self {
            is_server,
            streams: streams(blueprint),
            feed_bytes: FEED_BYTES.min(config.backlog_bytes / 2).max(1),
            queues: Default::default(),
            unreceipted: VecDeque::new(),
            datagram_count: config.first_count,
            datagram_credit: DATAGRAM_BURST,
            flushed_at: Duration::ZERO,
            headway: (Duration::ZERO, usize::MAX),
            scratch: BitWriter::default(),
        }
    }

    pub(super) fn push(&mut self, parcel: Parcel) {
        let queue = match parcel.message.kind {
            MessageKind::Reliable => 0,
            MessageKind::Bulk => 1,
            MessageKind::Unreliable => 2,
        };
        self.queues[queue].push_back((parcel, 0));
    }

    /// Whether a reliable or bulk message is waiting.
    pub(super) fn is_busy(&self) -> bool {
        self.queues[..2].iter().any(|queue| !queue.is_empty())
    }

    /// When the link last took some of one, or there was none.
    pub(super) fn last_headway(&self) -> Duration {
        self.headway.0
    }

    pub(super) fn transfers(&self) -> impl Iterator<Item = Transfer> {
        self.queues[..2]
            .iter()
            .flatten()
            .map(|(parcel, done)| Transfer {
                sender: parcel.message.sender,
                to: parcel.to,
                is_incoming: false,
                progress: Progress {
                    done: *done,
                    total: parcel.message.bytes.len(),
                },
            })
    }

    /// The server has finished with this much of what was sent.
    pub(super) fn handle_receipt(&mut self, input: &mut BitReader<'_>) -> Result<(), Malformed> {
        let mut bytes = usize::try_from(input.golomb(LENGTH_ORDER)?).unwrap_or(usize::MAX);
        while let Some(charge) = self.unreceipted.front_mut().filter(|_| bytes > 0) {
            bytes = charge.release(bytes);
            self.unreceipted.pop_front_if(|charge| charge.is_spent());
        }
        Ok(())
    }

    /// Sends what the link has room for. Returns the bytes on streams, and those in datagrams.
    pub(super) fn flush(
        &mut self,
        transport: &mut dyn Transport,
        to: ConnectionId,
        now: Duration,
    ) -> [u64; 2] {
        if self.queues.iter().all(VecDeque::is_empty) {
            self.headway = (now, usize::MAX);
            return [0; 2];
        }
        let elapsed = now - std::mem::replace(&mut self.flushed_at, now);
        self.datagram_credit =
            (self.datagram_credit + elapsed.as_secs_f64() * DATAGRAM_RATE).min(DATAGRAM_BURST);
        let mut sent = [0; 2];
        while self.datagram_credit > 0.0 && !self.queues[2].is_empty() {
            let bytes = self.send_fragment(transport, to);
            self.datagram_credit -= bytes as f64;
            sent[1] += bytes as u64;
        }
        if !self.is_busy() {
            self.headway = (now, usize::MAX);
            return sent;
        }
        let backlog = transport.backlog(to);
        let fed = self.feed(transport, to, self.feed_bytes.saturating_sub(backlog));
        if fed > 0 || backlog < self.headway.1 {
            self.headway.0 = now;
        }
        (self.headway.1, sent[0]) = (backlog + fed, fed as u64);
        sent
    }

    /// Hands the transport all that is reliable, before the connection closes.
    pub(super) fn finish(&mut self, transport: &mut dyn Transport, to: ConnectionId) {
        self.feed(transport, to, usize::MAX);
    }

    fn feed(&mut self, transport: &mut dyn Transport, to: ConnectionId, room: usize) -> usize {
        let mut fed = 0;
        while fed < room && self.is_busy() {
            for queue in 0..2 {
                let Some((parcel, done)) = self.queues[queue].front_mut() else {
                    continue;
                };
                let (bytes, out) = (&parcel.message.bytes, &mut self.scratch);
                out.clear();
                if *done == 0 {
                    Tag::Message.write(out);
                    write_heading(parcel, self.is_server, out);
                } else {
                    Tag::More.write(out);
                }
                let piece = &bytes[*done..bytes.len().min(*done + PIECE_BYTES)];
                let packet = with_body(out, piece);
                transport.send_message(to, self.streams[queue], packet);
                (*done, fed) = (*done + piece.len(), fed + packet.len());
                let gone =
                    self.queues[queue].pop_front_if(|(it, done)| *done == it.message.bytes.len());
                let charge = gone
                    .filter(|_| !self.is_server)
                    .map(|(parcel, _)| parcel.charge);
                self.unreceipted.extend(charge.and_then(Arc::into_inner));
            }
        }
        fed
    }

    fn send_fragment(&mut self, transport: &mut dyn Transport, to: ConnectionId) -> usize {
        let Some((parcel, done)) = self.queues[2].front_mut() else {
            return 0;
        };
        let (bytes, out) = (&parcel.message.bytes, &mut self.scratch);
        self.datagram_count += 1;
        out.clear();
        Tag::Fragment.write(out);
        out.bits(self.datagram_count, NUMBER_BITS);
        write_heading(parcel, self.is_server, out);
        out.golomb((*done / FRAGMENT_BYTES) as u64, 0);
        let piece = &bytes[*done..bytes.len().min(*done + FRAGMENT_BYTES)];
        let packet = with_body(out, piece);
        transport.send_datagram(to, packet);
        *done += piece.len();
        self.queues[2].pop_front_if(|(it, done)| *done == it.message.bytes.len());
        packet.len()
    }
}

/// Writes who a message is from or, if that is the client at this end, for; and then its length.
fn write_heading(parcel: &Parcel, is_server: bool, out: &mut BitWriter) {
    match parcel.to {
        _ if is_server => PeerId::write(parcel.message.sender, out),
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
    out.golomb(parcel.message.bytes.len() as u64, LENGTH_ORDER);
}

/// The packet of a header, padded to a whole byte, and a body.
fn with_body<'a>(header: &'a mut BitWriter, body: &[u8]) -> &'a [u8] {
    header.bits(0, (header.len().next_multiple_of(8) - header.len()) as u32);
    header.bytes(body);
    header.finish()
}
