//! What the functions take and give.

use std::ffi::c_char;

use tickwire::{
    AnyId,
    reflect::{DynSession, Flat},
};

use crate::failure::{Code, Failure};

/// It goes up when a function, a struct or the encoding of values changes.
pub const ABI_VERSION: u32 = 1;

/// A session. It is never 0, and is never given out again.
pub type Handle = u32;

/// An entity. One whose generation is 0 names nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct EntityId {
    /// The position of its type in the schema.
    pub kind: u32,
    /// Its place among the entities of that type.
    pub index: u32,
    /// Tells apart those that have had that place.
    pub generation: u32,
}

impl EntityId {
    pub(crate) fn to_any(self) -> Result<AnyId, Failure> {
        let no_such_kind = || {
            Failure::new(
                Code::BadIndex,
                format!("there is no kind number {}", self.kind),
            )
        };
        let mut bytes = u16::try_from(self.kind)
            .map_err(|_| no_such_kind())?
            .to_bytes();
        [self.index, self.generation].write(&mut bytes);
        AnyId::read(&mut &bytes[..]).ok_or_else(no_such_kind)
    }
}

/// Bytes that the library owns. They last until their session is updated or closed.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Bytes {
    /// The first.
    pub data: *const u8,
    /// How many there are.
    pub size: usize,
}

/// How to start a session. Each member is UTF-8, and a null or empty one keeps the game's own setting.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Options {
    /// An address, a lobby code or an invite to join, or the address for a host to listen on.
    pub address: *const c_char,
    /// The relay through which to host, or to find a lobby code.
    pub relay: *const c_char,
    /// Who the player says that they are.
    pub claim: *const c_char,
    /// The token that proves it.
    pub token: *const c_char,
}

/// Where a session stands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub enum Status {
    /// It is waiting for the server, or for the world.
    #[default]
    Connecting,
    /// The player is in the game.
    Joined,
    /// It has lost the link, and is trying to get the player's place back.
    Resuming,
    /// The player never got into the game.
    Refused,
    /// It is over.
    Disconnected,
}

/// A session's status, clock and connection.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct State {
    /// The tick that the player's world is on.
    pub tick: u64,
    /// How long the server has been running, in seconds.
    pub server_time: f64,
    /// The bytes sent since the connection opened.
    pub bytes_sent: u64,
    /// The bytes received since then.
    pub bytes_received: u64,
    /// How many times the server has disagreed with a prediction.
    pub corrections: u64,
    /// Where it stands.
    pub status: Status,
    /// The player's peer id, or 0 until the server has admitted them.
    pub peer: u32,
    /// In seconds.
    pub round_trip: f32,
    /// The share of the server's datagrams that were lost in the last second.
    pub loss: f32,
}

impl State {
    pub(crate) fn of(session: &DynSession) -> Self {
        let (world, stats) = (
            session.world(),
            session.stats().cloned().unwrap_or_default(),
        );
        Self {
            tick: world.tick().0,
            server_time: world.server_time().as_secs_f64(),
            bytes_sent: stats.bytes_sent,
            bytes_received: stats.bytes_received,
            corrections: stats.corrections,
            status: match session.status() {
                tickwire::Status::Connecting => Status::Connecting,
                tickwire::Status::Joined => Status::Joined,
                tickwire::Status::Resuming => Status::Resuming,
                tickwire::Status::Refused(_) => Status::Refused,
                _ => Status::Disconnected,
            },
            peer: world.local_peer().map_or(0, |it| it.get()),
            round_trip: stats.round_trip.as_secs_f32(),
            loss: stats.loss,
        }
    }
}
