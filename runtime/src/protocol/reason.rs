//! Why a connection was refused or has ended.

use thiserror::Error;

use crate::wire::Malformed;

/// Why a connection was refused or has ended. Its `Display` text suits a player.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum Reason {
    /// The client called [`Session::leave`](crate::Session::leave), or dropped its session.
    #[error("the player left")]
    Left,
    /// The server called [`Session::leave`](crate::Session::leave), or dropped its session.
    #[error("the server closed")]
    ServerClosed,
    /// The server called [`Session::shut_down`](crate::Session::shut_down) with this text.
    #[error("the server shut down: {0}")]
    Shutdown(String),
    /// The server has [stopped for a restart](crate::Session::stop_for_restart). A client that can resume does.
    #[error("the server is restarting")]
    Restarting,
    /// The host has left, and [an heir](crate::Config::host_migration) was to take over. A client that can resume does.
    #[error("the host has left")]
    HostLeft,
    /// The same verified player has joined a [saved world](mod@crate::save) from somewhere else.
    #[error("you have joined from somewhere else")]
    Replaced,
    /// The server's [`Admission`](crate::Admission) refused the player.
    #[error("{0}")]
    Denied(Denial),
    /// The server has given up the place that the client came back to, or has restarted without it.
    #[error("the server no longer has your place")]
    CannotResume,
    /// The server's key is not the invite's, its certificate is from no trusted authority, or it is
    /// unverified and the client has a token.
    #[error("the server is not the one expected: {0}")]
    Untrusted(String),
    /// No way to the server or its relay is open. The text says what to do about that.
    #[error("cannot connect: {0}")]
    Unreachable(String),
    /// The relay refused, in these words: for a wrong code, a wrong key or one of its limits.
    #[error("the relay says: {0}")]
    Relay(String),
    /// The relay did not answer within [`Config::join_timeout`](crate::Config::join_timeout).
    #[error("the relay did not answer")]
    NoRelay,
    /// The game called [`ServerCx::kick`](crate::ServerCx::kick) with this text.
    #[error("kicked: {0}")]
    Kicked(String),
    /// The server has [`Config::max_clients`](crate::Config::max_clients) already.
    #[error("the server is full")]
    ServerFull,
    /// The client's address holds all that the server's `Config::connections_per_address` allows.
    #[error("the server has too many connections from your address")]
    TooManyConnections,
    /// The two sides run versions of Tickwire that speak different protocols.
    #[error("the network protocol is version {client} here and version {server} on the server")]
    VersionMismatch {
        /// The client's protocol version.
        client: u16,
        /// The server's protocol version.
        server: u16,
    },
    /// The two builds differ in their schema file, entities, fields or RPCs.
    #[error("the server runs another version of the game: {}", differences.join("; "))]
    SchemaMismatch {
        /// What differs, a sentence each.
        differences: Vec<String>,
    },
    /// The two sides have different [`Config::content`](crate::Config::content) tags.
    #[error("the content is {client:?} here and {server:?} on the server")]
    ContentMismatch {
        /// The client's tag.
        client: String,
        /// The server's tag.
        server: String,
    },
    /// The client's `layer_loaded` hook placed other entities than the server's did.
    #[error("the layer {layer:?} has other contents on the server")]
    LevelMismatch {
        /// The layer's name.
        layer: String,
    },
    /// The address is not `host:port`, a code or an invite, or the host's name is unknown.
    #[error("the address gives no server: {0}")]
    BadAddress(String),
    /// No server answered within [`Config::join_timeout`](crate::Config::join_timeout).
    #[error("no server answered; check its address, and that no firewall blocks its port")]
    NoAnswer,
    /// The other side was silent for [`Config::timeout`](crate::Config::timeout).
    #[error("the connection timed out")]
    TimedOut,
    /// One side sent bytes that the protocol does not allow.
    #[error("a packet was malformed: {0}")]
    Malformed(String),
    /// The client sent more calls and messages than
    /// [`Config::calls_per_second`](crate::Config::calls_per_second), or more bytes than
    /// [`Config::receive_bytes_per_second`](crate::Config::receive_bytes_per_second).
    #[error("the client made too many calls")]
    TooManyCalls,
    /// More than [`Config::backlog_bytes`](crate::Config::backlog_bytes) were waiting to be sent, or
    /// a message made no headway for [`Config::timeout`](crate::Config::timeout).
    #[error("the connection could not keep up")]
    TooSlow,
    /// One of the game's handlers panicked on the server, over what this client had sent. See
    /// [`Config::contain_panics`](crate::Config::contain_panics).
    #[error("the server failed on something that you sent")]
    HandlerPanicked,
    /// The transport failed.
    #[error("the connection was lost: {0}")]
    ConnectionLost(String),
}

/// Why a server's [`Admission`](crate::Admission) turned a player away. Its text suits a player.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum Denial {
    /// The server requires an id, and the player gave none.
    #[error("this server needs to know who you are")]
    IdRequired,
    /// The server requires a token, and the player has none.
    #[error("this server needs you to sign in")]
    TokenRequired,
    /// The id is empty, is over 256 bytes, or has a control character.
    #[error("your id is empty, too long or not printable")]
    BadId,
    /// The token's `exp` has passed.
    #[error("your token has expired")]
    TokenExpired,
    /// The token's `nbf` has not come.
    #[error("your token is not valid yet")]
    TokenEarly,
    /// The server's key did not sign the token as it is.
    #[error("your token's signature is wrong")]
    TokenForged,
    /// The token's `aud` does not name this server.
    #[error("your token is for another server")]
    TokenForOtherServer,
    /// The token's `iss` is not the issuer that the server requires.
    #[error("your token is from an issuer that this server does not accept")]
    TokenFromOtherIssuer,
    /// The token's `kid` names a key that the server does not have, as after a rotation.
    #[error("your token is signed with a key that this server does not have")]
    TokenKeyUnknown,
    /// The token's `exp` or `nbf` is so large that it cannot be in seconds.
    #[error("your token's `exp` or `nbf` is in milliseconds, and must be in seconds")]
    TokenInMilliseconds,
    /// The token is not a JWT of up to 8 KiB with `sub`, `aud` and `exp`.
    #[error("your token cannot be read")]
    TokenMalformed,
    /// The server has an allow list, and the id is not on it.
    #[error("you are not on this server's list")]
    NotListed,
    /// The id is on the server's deny list.
    #[error("you are banned from this server")]
    Banned,
    /// The game's own hook refused, with this text.
    #[error("{0}")]
    Other(String),
}

/// A denial travels as the letter of its place here, or as a space and the game's text. Every
/// version keeps the order.
const DENIALS: [Denial; 13] = [
    Denial::IdRequired,
    Denial::TokenRequired,
    Denial::BadId,
    Denial::TokenExpired,
    Denial::TokenEarly,
    Denial::TokenForged,
    Denial::TokenForOtherServer,
    Denial::TokenMalformed,
    Denial::NotListed,
    Denial::Banned,
    Denial::TokenFromOtherIssuer,
    Denial::TokenKeyUnknown,
    Denial::TokenInMilliseconds,
];

pub(super) fn write_denial(denial: &Denial) -> String {
    match ('a'..).zip(DENIALS).find(|(_, known)| known == denial) {
        Some((letter, _)) => letter.into(),
        None => format!(" {denial}"),
    }
}

pub(super) fn read_denial(text: &str) -> Denial {
    let mut letters = text.chars();
    let first = letters.next();
    match ('a'..).zip(DENIALS).find(|known| Some(known.0) == first) {
        Some((_, denial)) => denial,
        None => Denial::Other(letters.collect()),
    }
}

#[doc(hidden)]
impl From<Malformed> for Reason {
    fn from(error: Malformed) -> Self {
        Reason::Malformed(error.0.to_owned())
    }
}
