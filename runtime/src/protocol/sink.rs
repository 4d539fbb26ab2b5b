//! Where a feature puts its packets. It is never handed the session.

use super::{PeerId, Stats};
use crate::transport::{ConnectionId, Transport};

/// One connection, and the counts of what goes over it.
pub(crate) struct Sink<'a> {
    pub(crate) transport: &'a mut dyn Transport,
    pub(crate) to: ConnectionId,
    pub(crate) stats: &'a mut Stats,
}

impl Sink<'_> {
    /// Sends a message on `stream`, or else a datagram.
    pub(crate) fn send(&mut self, stream: Option<u8>, packet: &[u8]) {
        self.stats.bytes_sent += packet.len() as u64;
        match stream {
            Some(stream) => self.transport.send_message(self.to, stream, packet),
            None => self.transport.send_datagram(self.to, packet),
        }
    }
}

/// A server's connections.
pub(crate) trait Clients {
    fn sink(&mut self, peer: PeerId) -> Option<Sink<'_>>;
    /// Whether the peer has been sent the world.
    fn is_introduced(&self, peer: PeerId) -> bool;
}
