//! The names of entities and peers.

use std::fmt;

use crate::{
    clock::Tick,
    wire::{BitReader, BitWriter, Malformed},
};

/// The most entities of one type.
pub(crate) const MAX_ENTITIES: usize = 1 << 22;

/// A player: one client of a session. The server has no peer id, but a host's own player does.
///
/// Ids count up from 1 in order of joining. One is never given to another player, but a player who
/// [returns](crate::World::is_returning) to a saved world has theirs again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, crate::Wire)]
pub struct PeerId(pub(crate) u32);

impl PeerId {
    /// The id as a number.
    pub fn get(self) -> u32 {
        self.0
    }

    pub(crate) fn write(peer: Option<PeerId>, out: &mut BitWriter) {
        out.golomb(peer.map_or(0, |peer| peer.0.into()), 0);
    }

    pub(crate) fn read(input: &mut BitReader<'_>) -> Result<Option<PeerId>, Malformed> {
        let number = input.golomb_u32(0)?;
        Ok((number != 0).then_some(PeerId(number)))
    }
}

impl fmt::Display for PeerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "peer {}", self.0)
    }
}

/// An entity of any type. [`AnyId::typed`] recovers the [`Id`](crate::Id).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, crate::Wire)]
pub struct AnyId {
    pub(crate) kind: u16,
    pub(crate) index: u32,
    pub(crate) generation: u32,
}

impl AnyId {
    /// The game, which is the first entity of the first kind.
    pub(crate) const GAME: AnyId = AnyId {
        kind: 0,
        index: 0,
        generation: 1,
    };
}

/// Names a predicted spawn alike on the server and on the client that predicted it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SpawnKey {
    /// The tick of the input that caused it.
    pub(crate) tick: Tick,
    pub(crate) kind: u16,
    /// How many of its kind that input had spawned before it.
    pub(crate) ordinal: u32,
}
