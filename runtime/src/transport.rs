//! Moves bytes between peers: unreliable datagrams, and messages on ordered streams.
//!
//! A transport knows nothing of what it carries, and never decides that a silent peer is gone:
//! the session does, so that every transport times out alike.

#[cfg(feature = "quic")]
mod address;
mod code;
mod congestion;
mod inbox;
mod link;
#[cfg(feature = "quic")]
mod quic;
#[cfg(feature = "quic")]
pub mod relay;
mod sim;

#[cfg(test)]
mod conformance;

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

#[cfg(feature = "quic")]
pub(crate) use address::has_port;
pub use code::{LobbyCode, LobbyCodeError};
pub(crate) use congestion::{Allowance, Budget, Streams};
pub use link::{Conditions, Link, Trace, TraceError};
#[cfg(feature = "cli")]
pub(crate) use quic::Deframer;
#[cfg(feature = "quic")]
pub use quic::{Authorities, Certificate, Fingerprint, KeyError};
#[cfg(feature = "quic")]
pub(crate) use quic::{LobbyState, LobbyWatch, QuicTransport, Reception, Relays, Route};
pub(crate) use sim::{Carries, SimNetwork, SimPacket};
pub use sim::{Direction, Verdict};
#[cfg(feature = "headless")]
pub(crate) use {link::Capacity, quic::Worker};

/// The largest datagram that every transport carries. QUIC guarantees 1162 bytes.
pub(crate) const MAX_DATAGRAM: usize = 1100;

/// The largest disconnect message that [`Transport::close`] carries.
pub(crate) const MAX_DISCONNECT_BYTES: usize = 600;

/// How far a stream may run ahead of what the receiving session has polled, in bytes.
const STREAM_WINDOW: usize = 256 * 1024;

/// How long a disconnect message that has arrived waits for the messages sent before it.
const DISCONNECT_GRACE: Duration = Duration::from_secs(3);

/// How long a closed end keeps repeating its last messages and its disconnect message.
const CLOSE_LINGER: Duration = Duration::from_secs(30);

/// A key or token, which `Debug` does not show.
#[derive(Clone)]
pub(crate) struct Secret(pub(crate) String);

impl std::fmt::Debug for Secret {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secret(..)")
    }
}

/// Names a connection within one transport. Never reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ConnectionId(pub(crate) u64);

/// What a transport accepts from the other side. Past any of them it ends the connection with
/// [`CloseReason::Violation`], before it allocates for the excess.
#[derive(Clone, Copy, Debug)]
pub(crate) struct TransportLimits {
    /// The longest message, in bytes.
    pub(crate) message_bytes: usize,
    /// How many streams each direction has, numbered from zero.
    pub(crate) streams: u8,
}

impl TransportLimits {
    /// Names the violation if there is no such stream.
    fn check_stream(&self, stream: u8) -> Result<(), String> {
        let limit = self.streams;
        if stream >= limit {
            return Err(format!(
                "stream {stream} is past the limit of {limit} streams"
            ));
        }
        Ok(())
    }

    /// Names the violation if a message of this length is too long.
    fn check_message(&self, length: u64) -> Result<(), String> {
        let limit = self.message_bytes;
        if length > limit as u64 {
            return Err(format!(
                "a message of {length} bytes is past the limit of {limit}"
            ));
        }
        Ok(())
    }
}

/// Names the violation if a datagram of this length is too long.
fn check_datagram(length: usize) -> Result<(), String> {
    if length > MAX_DATAGRAM {
        return Err(format!(
            "a datagram of {length} bytes is past the limit of {MAX_DATAGRAM}"
        ));
    }
    Ok(())
}

/// Locks in spite of poison, so that a transport dropped during a panic does not panic again.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// What [`Transport::close`] sends, behind the connection's messages.
#[derive(Clone, Debug)]
pub(crate) struct DisconnectMessage {
    /// How many messages were sent before it. It may overtake them, so its receiver waits for these.
    messages: u64,
    pub(crate) bytes: Vec<u8>,
}

/// Something that happened on a connection.
#[derive(Debug)]
pub(crate) enum Incoming {
    /// The connection is open. It is the first event, unless a client's attempt fails.
    Opened,
    /// A datagram, which had waited `age` for the call to [`Transport::poll`].
    Datagram { bytes: Vec<u8>, age: Duration },
    /// A whole message: once, and in the order of its stream.
    Message { stream: u8, bytes: Vec<u8> },
    /// The connection is over. It is the last event.
    Closed(CloseReason),
}

/// Why a connection ended, other than by this side's own [`Transport::close`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[cfg_attr(
    not(feature = "quic"),
    expect(dead_code, reason = "only QUIC fails in some of these ways")
)]
pub(crate) enum CloseReason {
    /// The other side closed it with these bytes.
    Disconnect(Vec<u8>),
    /// The other side broke the framing or a limit.
    Violation(String),
    /// The address gave no host to connect to.
    Unresolved(String),
    /// The relay refused, in these words.
    Relay(String),
    /// The relay did not answer.
    NoRelay,
    /// The server's certificate is not one that the client accepts.
    Untrusted(String),
    /// A client that redials has found another key than its first connection did.
    OtherServer,
    /// The server takes no more connections from this address.
    TooManyConnections,
    /// The transport failed.
    Lost(String),
}

/// One end of any number of connections: many for a server, one for a client.
///
/// Each update calls [`poll`](Self::poll) until it returns `None`, sends, and then calls
/// [`flush`](Self::flush). No call blocks. Sending on a connection that is gone does nothing.
/// Dropping a transport closes its remaining connections with an empty disconnect message.
pub(crate) trait Transport: Send + Sync {
    /// Takes the next event. `now` is the session's clock. A flood cannot keep it returning
    /// `Some` for ever.
    fn poll(&mut self, now: Duration) -> Option<(ConnectionId, Incoming)>;

    /// Queues a datagram of at most [`MAX_DATAGRAM`] bytes. It may be lost, repeated or reordered.
    fn send_datagram(&mut self, to: ConnectionId, bytes: &[u8]);

    /// Queues a message. Loss on one stream does not hold up another.
    fn send_message(&mut self, to: ConnectionId, stream: u8, bytes: &[u8]);

    /// Sends what was queued.
    fn flush(&mut self, now: Duration);

    /// The bytes of messages that are still held for `to`, because it has not taken them.
    fn backlog(&self, to: ConnectionId) -> usize;

    /// Ends a connection, which then gives no more events. The other side gets the messages sent
    /// so far and then [`CloseReason::Disconnect`], in spite of loss. If the messages take more than
    /// a few seconds, it gets the disconnect message alone.
    fn close(&mut self, to: ConnectionId, disconnect: &[u8]);

    /// Has a client drop its connection, or its attempt at one, and start another. A server does
    /// nothing.
    fn redial(&mut self);

    /// Bytes that no peer can foretell, unless the system has none to give.
    fn secret(&mut self) -> Option<[u8; 16]>;
}
