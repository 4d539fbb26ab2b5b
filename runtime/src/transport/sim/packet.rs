//! What crosses a simulated link, and how a filter sees it.

use crate::transport::reliable::{Close, PACKET_OVERHEAD, Packet};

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
