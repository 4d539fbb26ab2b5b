//! What crosses a simulated link, and how a filter sees it.

use std::{ops::Range, sync::Arc, time::Duration};

use crate::transport::DisconnectMessage;

/// What each packet adds to its payload on the link, about as much as QUIC does.
const PACKET_OVERHEAD: usize = 30;

/// Which way a packet travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Direction {
    /// From the client to the server.
    Up,
    /// From the server to the client.
    Down,
}

/// What a filter on a simulated link does with a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// Puts it on the link, which may still lose it.
    Pass,
    /// Loses it. Reliable data is sent again, and meets the filter again.
    Drop,
    /// Keeps it until it is released. Meanwhile its sender takes it for lost.
    Hold,
}

/// One transmission, as a filter sees it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SimPacket<'a> {
    pub(crate) direction: Direction,
    pub(crate) carries: Carries,
    /// The datagram, the disconnect message, or all or part of one message, with no framing.
    pub(crate) bytes: &'a [u8],
}

/// The kind of a [`SimPacket`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Carries {
    Datagram,
    Stream(u8),
    Close,
    /// Opening, acks and flow control, which have no bytes to show.
    Control,
}

pub(super) type Filter = Box<dyn FnMut(&SimPacket<'_>) -> Verdict + Send>;

/// What a session gives its end to send.
pub(super) enum Outgoing {
    Datagram(Vec<u8>),
    Message(u8, Arc<[u8]>),
}

#[derive(Clone, Debug)]
pub(super) enum Packet {
    Open,
    Accept,
    Datagram(Vec<u8>),
    Segment(Segment),
    Ack(Ack),
    /// Asks for an ack of this stream, in case one that raised its limit was lost.
    Blocked(u8),
    Close(Close),
    CloseAck,
}

/// A piece of one message.
#[derive(Clone, Debug)]
pub(super) struct Segment {
    pub(super) stream: u8,
    /// The sum of the sizes of the stream's earlier segments.
    pub(super) offset: u64,
    pub(super) message: Arc<[u8]>,
    pub(super) range: Range<usize>,
    pub(super) sent: Duration,
}

impl Segment {
    /// Its size for flow and congestion control, which is never zero.
    pub(super) fn size(&self) -> u64 {
        (self.range.len() + PACKET_OVERHEAD) as u64
    }

    pub(super) fn bytes(&self) -> &[u8] {
        &self.message[self.range.clone()]
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Ack {
    pub(super) stream: u8,
    /// The offset and time of sending of the segment that this answers.
    pub(super) echo: Option<(u64, Duration)>,
    /// Everything below this offset has arrived.
    pub(super) received: u64,
    /// No segment may start at or above this offset.
    pub(super) limit: u64,
}

#[derive(Clone, Debug)]
pub(super) enum Close {
    Disconnect(DisconnectMessage),
    /// The receiver of this broke a limit.
    Abort(String),
}

impl Packet {
    pub(super) fn view(&self, direction: Direction) -> SimPacket<'_> {
        let (carries, bytes): (_, &[u8]) = match self {
            Self::Datagram(bytes) => (Carries::Datagram, bytes),
            Self::Segment(segment) => (Carries::Stream(segment.stream), segment.bytes()),
            Self::Close(Close::Disconnect(message)) => (Carries::Close, &message.bytes),
            Self::Close(Close::Abort(_)) => (Carries::Close, &[]),
            _ => (Carries::Control, &[]),
        };
        SimPacket {
            direction,
            carries,
            bytes,
        }
    }

    /// Its size as a UDP payload.
    pub(super) fn size(&self) -> usize {
        self.view(Direction::Up).bytes.len() + PACKET_OVERHEAD
    }
}
