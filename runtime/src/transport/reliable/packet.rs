//! What passes between two ends.

use std::{ops::Range, sync::Arc, time::Duration};

use crate::transport::DisconnectMessage;

/// What each packet adds to its payload on the link, about as much as QUIC does.
pub(in crate::transport) const PACKET_OVERHEAD: usize = 30;

/// What a session gives its end to send.
pub(in crate::transport) enum Outgoing {
    Datagram(Vec<u8>),
    Message(u8, Arc<[u8]>),
}

#[derive(Clone, Debug)]
pub(in crate::transport) enum Packet {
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
pub(in crate::transport) struct Segment {
    pub(in crate::transport) stream: u8,
    /// The sum of the sizes of the stream's earlier segments.
    pub(in crate::transport) offset: u64,
    /// Its bytes are this range of the buffer, which at its sender is the whole message.
    pub(in crate::transport) buffer: Arc<[u8]>,
    pub(in crate::transport) range: Range<usize>,
    pub(in crate::transport) message_bytes: u64,
    pub(in crate::transport) is_last: bool,
    pub(in crate::transport) sent: Duration,
}

impl Segment {
    /// Its size for flow and congestion control, which is never zero.
    pub(in crate::transport) fn size(&self) -> u64 {
        (self.range.len() + PACKET_OVERHEAD) as u64
    }

    pub(in crate::transport) fn bytes(&self) -> &[u8] {
        &self.buffer[self.range.clone()]
    }
}

#[derive(Clone, Copy, Debug)]
pub(in crate::transport) struct Ack {
    pub(in crate::transport) stream: u8,
    /// The offset and time of sending of the segment that this answers.
    pub(in crate::transport) echo: Option<(u64, Duration)>,
    /// Everything below this offset has arrived.
    pub(in crate::transport) received: u64,
    /// No segment may start at or above this offset.
    pub(in crate::transport) limit: u64,
}

#[derive(Clone, Debug)]
pub(in crate::transport) enum Close {
    Disconnect(DisconnectMessage),
    /// The receiver of this broke a limit.
    Abort(String),
}
