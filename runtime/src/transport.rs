//! Moves bytes between peers: unreliable datagrams, and messages on ordered streams.
//!
//! To play over Steam's sockets or a console's, implement [`Transport`], check it with [`conformance`], and
//! start a session with [`Session::join_over`](crate::Session::join_over) and its kin.
//!
//! A transport knows nothing of what it carries, and never decides that a silent peer is gone:
//! the session does, so that every transport times out alike.

#[cfg(online)]
mod address;
mod code;
pub mod conformance;
mod congestion;
mod fitted;
mod inbox;
#[cfg(online)]
mod invite;
mod kind;
#[cfg(lan)]
pub(crate) mod lan;
#[cfg(quic)]
mod liaison;
mod link;
#[cfg(quic)]
pub(crate) mod listing;
#[cfg(online)]
mod member;
#[cfg(page)]
mod page;
#[cfg(quic)]
mod quic;
#[cfg(quic)]
pub mod relay;
#[cfg(quic)]
pub(crate) mod relay_notes;
#[cfg(online)]
#[cfg_attr(page, expect(dead_code, reason = "a page is never the relay"))]
pub(crate) mod relay_packet;
mod reliable;
#[cfg(quic)]
pub(crate) mod sealed_box;
mod sim;
#[cfg(feature = "web")]
mod tunnel;

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Duration,
};

#[cfg(feature = "headless")]
pub(crate) use self::address::{has_port, with_default_port};
#[cfg(online)]
pub use self::invite::{Fingerprint, KeyError};
#[cfg(online)]
pub(crate) use self::invite::{Invite, LobbyState, LobbyWatch, Pins, Relays};
#[cfg(page)]
pub use self::page::Authorities;
#[cfg(page)]
pub(crate) use self::page::{PageSettings, PageTransport};
#[cfg(web)]
pub(crate) use self::quic::Origins;
#[cfg(quic)]
pub use self::quic::{Authorities, Certificate};
#[cfg(online)]
pub(crate) use self::relay_packet::OTHER_HOST;
#[cfg(quic)]
pub(crate) use self::{
    code::Letters,
    invite::RelayAccess,
    liaison::{Liaison, Standing},
    quic::{Querier, QuicTransport, Reception, Route, SharedWorker, Worker, real_liaison},
};
pub use self::{
    code::{LobbyCode, LobbyCodeError},
    kind::TransportKind,
    link::{Conditions, Link, Trace, TraceError},
    sim::{Direction, Verdict},
};
pub(crate) use self::{
    congestion::{Allowance, Budget, Streams},
    fitted::fit,
    sim::{Carries, SimNetwork, SimPacket},
};
#[cfg(feature = "cli")]
pub(crate) use self::{quic::Deframer, tunnel::parse_for_fuzzing};
#[cfg(feature = "headless")]
pub(crate) use link::Capacity;

/// The largest datagram that a session sends. QUIC guarantees 1162 bytes.
pub(crate) const MAX_DATAGRAM: usize = 1100;

/// The largest disconnect message that [`Transport::close`] carries.
pub const MAX_DISCONNECT_BYTES: usize = 600;

/// How far a stream may run ahead of what the receiving session has polled, in bytes.
const STREAM_WINDOW: usize = 256 * 1024;

/// How long a disconnect message that has arrived waits for the messages sent before it.
const DISCONNECT_GRACE: Duration = Duration::from_secs(3);

/// How long a closed end keeps repeating its last messages and its disconnect message.
const CLOSE_LINGER: Duration = Duration::from_secs(30);

/// A host that hands over waits this long for its last messages to arrive, but no longer than that for one who is silent.
#[cfg(quic)]
const HANDOVER_LINGER: Duration = Duration::from_secs(25);
#[cfg(quic)]
const HANDOVER_SILENCE: Duration = Duration::from_secs(1);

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
pub struct ConnectionId(pub u64);

/// What a transport accepts from the other side. Past any of them it ends the connection with
/// [`CloseReason::Violation`], before it allocates for the excess.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TransportLimits {
    /// The longest message, in bytes.
    pub message_bytes: usize,
    /// How many streams each direction has, numbered from zero.
    pub streams: u8,
}

impl TransportLimits {
    /// Checks the number of a stream that has arrived.
    ///
    /// # Errors
    ///
    /// The violation, if there is no such stream.
    pub fn check_stream(&self, stream: u8) -> Result<(), String> {
        let limit = self.streams;
        if stream >= limit {
            return Err(format!(
                "stream {stream} is past the limit of {limit} streams"
            ));
        }
        Ok(())
    }

    /// Checks the length of a message that is arriving.
    ///
    /// # Errors
    ///
    /// The violation, if it is too long.
    pub fn check_message(&self, length: u64) -> Result<(), String> {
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
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Incoming {
    /// The connection is open. It is the first event, unless a client's attempt fails.
    Opened,
    /// A datagram, which had waited `age` for the call to [`Transport::poll`].
    Datagram {
        /// Its contents.
        bytes: Vec<u8>,
        /// Zero, if the transport cannot tell.
        age: Duration,
    },
    /// A whole message: once, and in the order of its stream.
    Message {
        /// The number of its stream.
        stream: u8,
        /// Its contents.
        bytes: Vec<u8>,
    },
    /// The connection is over. It is the last event.
    Closed(CloseReason),
}

/// Why a connection ended, other than by this side's own [`Transport::close`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CloseReason {
    /// The other side closed it with these bytes.
    Disconnect(Vec<u8>),
    /// The other side broke the framing or a limit.
    Violation(String),
    /// The address gave no host to connect to.
    Unresolved(String),
    /// No way to the server is open. The text says what a player can do about that.
    Unreachable(String),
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

/// What a transport's datagrams are like. Both ends must say the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Datagrams {
    /// The longest that it carries, which is at least 100. A session splits any that is longer, and
    /// has none over 1,100 bytes.
    pub max_bytes: usize,
    /// If not, as over TCP, they queue up behind a stall. So a session skips them while it has no answer.
    pub may_be_lost: bool,
}

impl Datagrams {
    pub(crate) const USUAL: Self = Self {
        max_bytes: MAX_DATAGRAM,
        may_be_lost: true,
    };
}

/// One end of any number of connections: many for a server, one for a client.
///
/// Each update calls [`poll`](Self::poll) until it returns `None`, sends, and then calls
/// [`flush`](Self::flush). No call blocks. Sending on a connection that is gone does nothing.
/// Dropping a transport closes its remaining connections with an empty disconnect message.
pub trait Transport: Send + Sync {
    /// Takes the next event. `now` is the session's clock. A flood cannot keep it returning
    /// `Some` for ever.
    fn poll(&mut self, now: Duration) -> Option<(ConnectionId, Incoming)>;

    /// What its datagrams are like, which never changes.
    fn datagrams(&self) -> Datagrams;

    /// Queues a datagram. It may be lost, repeated or reordered.
    fn send_datagram(&mut self, to: ConnectionId, bytes: &[u8]);

    /// Queues a message. One stream should not hold up another.
    fn send_message(&mut self, to: ConnectionId, stream: u8, bytes: &[u8]);

    /// Sends what was queued.
    fn flush(&mut self, now: Duration);

    /// The bytes of messages that are still held for `to`, because it has not taken them.
    fn backlog(&self, to: ConnectionId) -> usize;

    /// Ends a connection, which then gives no more events. The other side gets the messages sent
    /// so far and then [`CloseReason::Disconnect`], in spite of loss. If the messages take more than
    /// a few seconds, it gets the disconnect message alone. That has up to [`MAX_DISCONNECT_BYTES`].
    fn close(&mut self, to: ConnectionId, disconnect: &[u8]);

    /// Has a client drop its connection, or its attempt at one, and start another, in order to resume.
    /// A server does nothing. If a client does nothing either, it cannot resume.
    fn redial(&mut self) {}

    /// What carries a connection, for the game to read.
    fn kind(&self, _of: ConnectionId) -> TransportKind {
        TransportKind::Custom
    }
}

/// Bytes that nobody can foretell.
#[cfg(online)]
fn random<const N: usize>() -> std::io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(std::io::Error::other)?;
    Ok(bytes)
}
