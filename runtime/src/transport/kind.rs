//! The kinds of connection.

use std::fmt;

/// What carries a connection. It prints in lower case, as `websocket`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum TransportKind {
    /// QUIC over UDP, between native programs.
    Quic,
    /// WebTransport, from a page to a server or a relay.
    WebTransport,
    /// A WebSocket to a server or a relay. It runs over TCP, so each loss is a short stall.
    WebSocket,
    /// UDP to a relay. A host has this for all of its lobby's guests, however they reach that.
    Relay,
    /// UDP between a lobby's host and a guest, once they have a [direct link](crate::Config::direct_links).
    Direct,
    /// A host's own player, or a simulation.
    Memory,
    /// One of the game's own.
    Custom,
}

impl TransportKind {
    /// Those that a game may choose among.
    #[cfg(online)]
    pub(crate) const CHOICES: [Self; 3] = [Self::Quic, Self::WebTransport, Self::WebSocket];
}

impl fmt::Display for TransportKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_ascii_lowercase())
    }
}
