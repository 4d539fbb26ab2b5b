//! Acknowledgements above the transport, so that a stream can go on over another connection.

use std::collections::VecDeque;

use super::{COUNT_ORDER, MAIN_STREAM, OUT_OF_PLACE, Tag, TypeRegistry};
use crate::{
    transport::{ConnectionId, Transport},
    wire::{BitReader, BitWriter, Malformed},
};

/// What has been sent on one stream, from the first item that is not acknowledged.
#[derive(Debug)]
pub(crate) struct Unacked<T> {
    acked: u64,
    pub(crate) items: VecDeque<T>,
}

impl<T> Default for Unacked<T> {
    fn default() -> Self {
        let items = VecDeque::new();
        Self { acked: 0, items }
    }
}

impl<T> Unacked<T> {
    /// The number of the first item, and the count of all that there have been.
    pub(crate) fn numbers(&self) -> std::ops::Range<u64> {
        self.acked..self.acked + self.items.len() as u64
    }

    /// Takes out the items among the first `count`.
    pub(crate) fn handle_ack(&mut self, count: u64) -> impl Iterator<Item = T> {
        let newly = (count.saturating_sub(self.acked)).min(self.items.len() as u64);
        self.acked += newly;
        self.items.drain(..newly as usize)
    }
}

/// How much of each stream has arrived, in packets. For the server's channels it is how many calls
/// and markers have had their turn, since the rest of those streams ends with its connection.
#[derive(Clone, Debug, Default, crate::Wire)]
pub(crate) struct StreamAcks(Vec<u64>);

impl StreamAcks {
    pub(crate) fn count(&self, stream: u8) -> u64 {
        self.0.get(usize::from(stream)).copied().unwrap_or(0)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn write(&self, out: &mut BitWriter) {
        for (stream, &count) in (0..).zip(&self.0).filter(|it| *it.1 > 0) {
            out.bit(true);
            out.golomb(stream, 1);
            out.golomb(count, COUNT_ORDER);
        }
        out.bit(false);
    }

    pub(crate) fn read(input: &mut BitReader<'_>) -> Result<Self, Malformed> {
        let mut acks = Self::default();
        while input.bit()? {
            let stream = u8::try_from(input.golomb(1)?);
            let stream = stream.map_err(|_| Malformed("a stream does not exist"))?;
            *acks.count_mut(stream) = input.golomb(COUNT_ORDER)?;
        }
        Ok(acks)
    }

    fn count_mut(&mut self, stream: u8) -> &mut u64 {
        let stream = usize::from(stream);
        self.0.resize(self.0.len().max(stream + 1), 0);
        &mut self.0[stream]
    }
}

/// One end's retransmission buffer and receive counts, which outlive a connection.
#[derive(Debug, Default)]
pub(crate) struct StreamLog {
    /// By stream. Those whose packets are not kept have none.
    sent: Vec<Option<Unacked<Box<[u8]>>>>,
    bytes: usize,
    pub(crate) received: StreamAcks,
    /// The streams whose packets the other end keeps, a bit each, and whether one has had news.
    acked_streams: u64,
    has_news: bool,
    is_server: bool,
}

impl StreamLog {
    /// A client's main stream is always kept, since its reports repeat from it.
    pub(crate) fn new(registry: &TypeRegistry, is_server: bool) -> Self {
        let is_kept = |stream| !is_server && stream == MAIN_STREAM;
        let streams = 0..registry.client_limits().streams;
        Self {
            sent: (streams.map(|it| is_kept(it).then(Unacked::default))).collect(),
            acked_streams: u64::from(is_server) << MAIN_STREAM,
            is_server,
            ..Self::default()
        }
    }

    /// Keeps the other streams too. Call it before anything is sent on them.
    pub(crate) fn allow_resume(&mut self, registry: &TypeRegistry) {
        let first = if self.is_server {
            registry.match_stream() + 1
        } else {
            0
        };
        for sent in &mut self.sent[usize::from(first)..] {
            sent.get_or_insert_default();
        }
        (self.acked_streams, self.has_news) = (u64::MAX, !self.received.is_empty());
    }

    /// Has a client's own streams start again.
    pub(crate) fn forget_sent(&mut self, registry: &TypeRegistry) {
        *self = Self {
            received: std::mem::take(&mut self.received),
            ..Self::new(registry, false)
        };
        self.allow_resume(registry);
    }

    /// The bytes that wait for an acknowledgement.
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    pub(crate) fn unacked(&self, stream: u8) -> Option<&Unacked<Box<[u8]>>> {
        self.sent[usize::from(stream)].as_ref()
    }

    pub(crate) fn count_received(&mut self, stream: u8) {
        *self.received.count_mut(stream) += 1;
        self.has_news |= self.acked_streams >> stream & 1 == 1;
    }

    /// Reads the other end's `Acks` packet.
    pub(crate) fn read_acks(&self, input: &mut BitReader<'_>) -> Result<StreamAcks, Malformed> {
        match input.bit()? == self.is_server {
            true => Err(OUT_OF_PLACE),
            false => StreamAcks::read(input),
        }
    }

    pub(crate) fn handle_acks(&mut self, acks: &StreamAcks) {
        for (stream, sent) in (0..).zip(&mut self.sent) {
            let acked = sent
                .iter_mut()
                .flat_map(|it| it.handle_ack(acks.count(stream)));
            self.bytes -= acked.map(|packet| packet.len()).sum::<usize>();
        }
    }

    /// Sends an `Acks` packet if anything has arrived since the last. Returns its bytes.
    #[inline]
    pub(crate) fn send_news(&mut self, transport: &mut dyn Transport, to: ConnectionId) -> u64 {
        match self.has_news {
            true => self.send_acks(transport, to),
            false => 0,
        }
    }

    pub(crate) fn send_acks(&mut self, transport: &mut dyn Transport, to: ConnectionId) -> u64 {
        let mut out = BitWriter::default();
        Tag::Acks.write(&mut out);
        out.bit(self.is_server);
        self.received.write(&mut out);
        self.has_news = false;
        transport.send_message(to, MAIN_STREAM, out.finish());
        out.finish().len() as u64
    }

    /// Sends all that is not acknowledged over a new connection. Returns its bytes.
    pub(crate) fn resend(&self, transport: &mut dyn Transport, to: ConnectionId) -> u64 {
        for (stream, sent) in (0..).zip(&self.sent) {
            for packet in sent.iter().flat_map(|it| &it.items) {
                transport.send_message(to, stream, packet);
            }
        }
        self.bytes as u64
    }
}

/// A connection whose stream packets go through a [`StreamLog`].
pub(crate) struct LoggedSink<'a> {
    pub(crate) transport: &'a mut dyn Transport,
    /// `None` between two connections, when packets are only kept.
    pub(crate) to: Option<ConnectionId>,
    pub(crate) log: &'a mut StreamLog,
}

impl LoggedSink<'_> {
    pub(crate) fn send_message(&mut self, stream: u8, packet: &[u8]) {
        if let Some(sent) = &mut self.log.sent[usize::from(stream)] {
            sent.items.push_back(packet.into());
            self.log.bytes += packet.len();
        }
        if let Some(to) = self.to {
            self.transport.send_message(to, stream, packet);
        }
    }

    pub(crate) fn send_datagram(&mut self, packet: &[u8]) {
        if let Some(to) = self.to {
            self.transport.send_datagram(to, packet);
        }
    }

    /// The bytes that the other end is not known to have taken.
    pub(crate) fn backlog(&self) -> usize {
        let held = self.to.map_or(0, |to| self.transport.backlog(to));
        held.max(self.log.bytes)
    }
}
