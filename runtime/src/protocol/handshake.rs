//! How a connection begins and ends: the hello, the welcome and the disconnect message.

use tickwire_schema::{diff, hash};

use super::{
    PeerId, Reason, TypeRegistry,
    packet::{MAX_DETAIL_BYTES, OUT_OF_PLACE, Tag, read_whole_tick, write_whole_tick},
    reason::{read_denial, write_denial},
    stream::MAIN_STREAM,
};
use crate::{
    clock::Tick,
    transport::{CloseReason, ConnectionId, MAX_DISCONNECT_BYTES, Transport},
    wire::{BitReader, BitWriter, Malformed},
};

/// Changes whenever the bytes of any packet do. It follows the tag in every version's hello.
pub(crate) const PROTOCOL_VERSION: u16 = 3;
/// The bytes of a hello before its credentials.
pub(crate) const HELLO_HEAD: usize = 19;

// The first byte of a disconnect message. Every version keeps these numbers.
const LEFT: u8 = 0;
const SERVER_CLOSED: u8 = 1;
const KICKED: u8 = 2;
const SERVER_FULL: u8 = 3;
const VERSION_MISMATCH: u8 = 4;
const SCHEMA_MISMATCH: u8 = 5;
const CONTENT_MISMATCH: u8 = 6;
const TIMED_OUT: u8 = 7;
const MALFORMED: u8 = 8;
const TOO_MANY_CALLS: u8 = 9;
const TOO_SLOW: u8 = 10;
const LEVEL_MISMATCH: u8 = 11;
const HANDLER_PANICKED: u8 = 12;
const SHUTDOWN: u8 = 64;
const DENIED: u8 = 65;
const CANNOT_RESUME: u8 = 66;
const RESTARTING: u8 = 67;
const REPLACED: u8 = 68;
const HOST_LEFT: u8 = 69;

/// What the first byte of a disconnect message says.
#[cfg(feature = "cli")]
pub(crate) fn name_disconnect(code: u8) -> &'static str {
    match code {
        LEFT => "left",
        SERVER_CLOSED => "server closed",
        KICKED => "kicked",
        SERVER_FULL => "server full",
        VERSION_MISMATCH => "version mismatch",
        SCHEMA_MISMATCH => "schema mismatch",
        CONTENT_MISMATCH => "content mismatch",
        TIMED_OUT => "timed out",
        MALFORMED => "malformed",
        TOO_MANY_CALLS => "too many calls",
        TOO_SLOW => "too slow",
        LEVEL_MISMATCH => "level mismatch",
        HANDLER_PANICKED => "handler panicked",
        SHUTDOWN => "shutdown",
        DENIED => "denied",
        CANNOT_RESUME => "cannot resume",
        RESTARTING => "restarting",
        REPLACED => "replaced",
        HOST_LEFT => "host left",
        _ => "unknown",
    }
}

/// What two sides must have in common to play together.
pub(crate) struct Handshake {
    description: String,
    fingerprint: u64,
    content: String,
}

impl Handshake {
    pub(crate) fn new(registry: &TypeRegistry, content: &str) -> Self {
        let description = registry.protocol.description();
        Self {
            fingerprint: hash(&description),
            description,
            content: content.to_owned(),
        }
    }

    /// A number that is equal for builds which pass each other's hellos.
    #[cfg(quic)]
    pub(crate) fn compatibility(&self) -> u64 {
        hash(&format!(
            "{PROTOCOL_VERSION} {} {}",
            self.fingerprint, self.content
        ))
    }

    /// Writes the head of a hello. The player's credentials follow it.
    pub(crate) fn write_hello(&self, out: &mut BitWriter) {
        Tag::Hello.write(out);
        out.bits(PROTOCOL_VERSION.into(), 16);
        out.bits(self.fingerprint, 64);
        out.bits(hash(&self.content), 64);
    }

    /// Checks the head of a client's first message.
    pub(crate) fn read_hello(&self, input: &mut BitReader<'_>) -> Result<(), Reason> {
        if Tag::read(input)? != Tag::Hello {
            return Err(OUT_OF_PLACE.into());
        }
        let (client, server) = (input.bits(16)? as u16, PROTOCOL_VERSION);
        if client != server {
            return Err(Reason::VersionMismatch { client, server });
        }
        if input.bits(64)? != self.fingerprint {
            let differences = Vec::new();
            return Err(Reason::SchemaMismatch { differences });
        }
        if input.bits(64)? != hash(&self.content) {
            let (client, server) = (String::new(), self.content.clone());
            return Err(Reason::ContentMismatch { client, server });
        }
        Ok(())
    }

    /// Ends a connection, and tells the other side why.
    pub(crate) fn close(&self, transport: &mut dyn Transport, id: ConnectionId, reason: &Reason) {
        let (version, denial);
        let (code, text) = match reason {
            Reason::ServerClosed => (SERVER_CLOSED, ""),
            Reason::Kicked(text) => (KICKED, text.as_str()),
            Reason::ServerFull => (SERVER_FULL, ""),
            Reason::VersionMismatch { client, server } => {
                version = format!("{client} {server}");
                (VERSION_MISMATCH, version.as_str())
            }
            Reason::SchemaMismatch { .. } => (SCHEMA_MISMATCH, self.description.as_str()),
            Reason::ContentMismatch { server, .. } => (CONTENT_MISMATCH, server.as_str()),
            Reason::TimedOut | Reason::NoAnswer => (TIMED_OUT, ""),
            Reason::Malformed(text) => (MALFORMED, text.as_str()),
            Reason::TooManyCalls => (TOO_MANY_CALLS, ""),
            Reason::TooSlow => (TOO_SLOW, ""),
            Reason::LevelMismatch { layer } => (LEVEL_MISMATCH, layer.as_str()),
            Reason::HandlerPanicked => (HANDLER_PANICKED, ""),
            Reason::Shutdown(text) => (SHUTDOWN, text.as_str()),
            Reason::Denied(cause) => {
                denial = write_denial(cause);
                (DENIED, denial.as_str())
            }
            Reason::CannotResume => (CANNOT_RESUME, ""),
            Reason::Restarting => (RESTARTING, ""),
            Reason::Replaced => (REPLACED, ""),
            Reason::HostLeft => (HOST_LEFT, ""),
            Reason::Left
            | Reason::BadAddress(_)
            | Reason::ConnectionLost(_)
            | Reason::Untrusted(_)
            | Reason::TooManyConnections
            | Reason::Relay(_)
            | Reason::Unreachable(_)
            | Reason::NoRelay => (LEFT, ""),
        };
        let packet = |first: u8, most: usize| {
            [&[first], &text.as_bytes()[..text.floor_char_boundary(most)]].concat()
        };
        if text.len() >= MAX_DISCONNECT_BYTES {
            let detail = packet(Tag::Detail as u8, MAX_DETAIL_BYTES);
            transport.send_message(id, MAIN_STREAM, &detail);
        }
        transport.close(id, &packet(code, MAX_DISCONNECT_BYTES - 1));
    }

    /// Why the server ended a connection. `detail` is a text too long for a disconnect message.
    pub(crate) fn server_reason(&self, close_reason: CloseReason, detail: Option<&[u8]>) -> Reason {
        let CloseReason::Disconnect(disconnect) = close_reason else {
            return client_reason(close_reason);
        };
        let (&code, text) = disconnect.split_first().unwrap_or((&SERVER_CLOSED, &[]));
        let text = String::from_utf8_lossy(detail.unwrap_or(text)).into_owned();
        match code {
            KICKED => Reason::Kicked(text),
            SERVER_FULL => Reason::ServerFull,
            VERSION_MISMATCH => {
                let mut versions = text.split(' ').map(|number| number.parse().unwrap_or(0));
                Reason::VersionMismatch {
                    client: versions.next().unwrap_or(0),
                    server: versions.next().unwrap_or(0),
                }
            }
            SCHEMA_MISMATCH => Reason::SchemaMismatch {
                differences: diff(&self.description, &text),
            },
            CONTENT_MISMATCH => Reason::ContentMismatch {
                client: self.content.clone(),
                server: text,
            },
            TIMED_OUT => Reason::TimedOut,
            MALFORMED => Reason::Malformed(text),
            TOO_MANY_CALLS => Reason::TooManyCalls,
            TOO_SLOW => Reason::TooSlow,
            HANDLER_PANICKED => Reason::HandlerPanicked,
            SHUTDOWN => Reason::Shutdown(text),
            DENIED => Reason::Denied(read_denial(&text)),
            CANNOT_RESUME => Reason::CannotResume,
            RESTARTING => Reason::Restarting,
            REPLACED => Reason::Replaced,
            HOST_LEFT => Reason::HostLeft,
            _ => Reason::ServerClosed,
        }
    }
}

/// Why a client ended a connection. It cannot claim a reason that only a server gives.
pub(crate) fn client_reason(close_reason: CloseReason) -> Reason {
    match close_reason {
        CloseReason::Disconnect(disconnect) => match disconnect.split_first() {
            Some((&TIMED_OUT, _)) => Reason::TimedOut,
            Some((&TOO_SLOW, _)) => Reason::TooSlow,
            Some((&LEVEL_MISMATCH, text)) => Reason::LevelMismatch {
                layer: printable(text),
            },
            Some((&MALFORMED, text)) => Reason::Malformed(printable(text)),
            _ => Reason::Left,
        },
        CloseReason::Violation(text) => Reason::Malformed(text),
        CloseReason::Unresolved(text) => Reason::BadAddress(text),
        CloseReason::Relay(text) => Reason::Relay(text),
        CloseReason::Unreachable(text) => Reason::Unreachable(text),
        CloseReason::NoRelay => Reason::NoRelay,
        CloseReason::Untrusted(text) => Reason::Untrusted(text),
        CloseReason::OtherServer => Reason::CannotResume,
        CloseReason::TooManyConnections => Reason::TooManyConnections,
        CloseReason::Lost(text) => Reason::ConnectionLost(text),
    }
}

/// A client's words end up in the server's log, where they must not start a line of their own.
fn printable(text: &[u8]) -> String {
    String::from_utf8_lossy(text).replace(char::is_control, "?")
}

/// The server's answer to a good hello.
pub(crate) struct Welcome {
    pub(crate) peer: PeerId,
    pub(crate) seed: u64,
    pub(crate) tick: Tick,
}

impl Welcome {
    pub(crate) fn write(&self, registry: &TypeRegistry, out: &mut BitWriter) {
        let options = super::Options {
            timing: registry.own_timing(),
            ..Default::default()
        };
        options.write(Tag::Welcome, out);
        out.bits(self.seed, 64);
        PeerId::write(Some(self.peer), out);
        write_whole_tick(self.tick, out);
    }

    pub(crate) fn read(input: &mut BitReader<'_>) -> Result<Self, Malformed> {
        Ok(Self {
            seed: input.bits(64)?,
            peer: PeerId::read(input)?.ok_or(Malformed("a welcome names no peer"))?,
            tick: read_whole_tick(input)?,
        })
    }
}
