//! What the game's handlers report, and the tokens by which the checkers follow values and calls.

use tickwire::prelude::*;

use super::props::{Face, Route};

/// Something that a handler saw. Each world emits its own, in order.
#[derive(Clone, Debug, Hash)]
pub enum Note {
    /// The server is about to send, to all but the peers that are away.
    Sending {
        tick: u64,
        away: Vec<PeerId>,
    },
    Joined {
        peer: PeerId,
        runner: AnyId,
    },
    Left(PeerId),
    /// The server's check passed or refused an owner's write.
    Scrawled {
        id: AnyId,
        sender: Option<PeerId>,
        value: u32,
    },
    /// A layer placed a wagon, a flag and a mote.
    Loaded([AnyId; 3]),
    /// A client has begun to be shown the world as it was on this tick.
    Entered {
        tick: u64,
    },
    /// Its world has been emptied.
    Exited,
    /// A client's hook ran on a prop.
    Saw {
        id: AnyId,
        hook: Hook,
        found: Found,
        is_own: bool,
    },
    Called {
        id: AnyId,
        route: Route,
        token: Token,
        sender: Option<PeerId>,
        found: Found,
    },
    Read {
        sender: Option<PeerId>,
        bytes: Letter,
    },
    /// A runner's step ran for the first time, with this input. `walk` is a float's bits.
    Stepped {
        id: AnyId,
        tick: u64,
        walk: u32,
        mark: u32,
        has_launched: bool,
        is_guessed: bool,
    },
    /// The server corrected a prediction, or did not make a predicted spawn.
    Corrected,
}

/// The state that a handler of a prop found.
#[derive(Clone, Debug, Hash)]
pub struct Found {
    pub face: Face,
    pub slow: u32,
    pub scrawl: u32,
    /// The game's field.
    pub round: u32,
    /// The stamp of the prop that it was passed or, in a hook, of its friend, if that is there.
    pub named: Option<u32>,
}

/// The bytes of a message.
#[derive(Clone, Hash)]
pub struct Letter(pub Vec<u8>);

impl Letter {
    pub fn number(&self) -> Option<u32> {
        self.0.first_chunk().copied().map(u32::from_le_bytes)
    }
}

impl std::fmt::Debug for Letter {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?} of {} bytes", self.number(), self.0.len())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Hook {
    Spawn,
    Change,
    /// The client became its owner.
    Gain,
    Despawn,
    /// A despawn in which the client only loses track of the prop.
    Vanish,
}

/// A number in eight bytes that look random. The wire format sends a list of bytes as it is, so a
/// token can be found in a packet with no decoder. The default is no token.
#[derive(Wire, Clone, Default, PartialEq, Eq, Hash)]
pub struct Token(Vec<u8>);

impl Token {
    const SALT: u64 = 0x5bd1_e995_7f4a_c3b7;
    const FACTOR: u64 = 0x9e37_79b9_7f4a_7c15;
    /// Times `FACTOR`, it is 1.
    const INVERSE: u64 = 0xf1de_83e1_9937_733d;

    pub fn new(number: u32) -> Self {
        Self(Self::bits(number).to_le_bytes().to_vec())
    }

    pub fn bits(number: u32) -> u64 {
        u64::from(number).wrapping_mul(Self::FACTOR) ^ Self::SALT
    }

    pub fn number(&self) -> Option<u32> {
        Self::number_in(u64::from_le_bytes(*self.0.first_chunk()?))
    }

    /// The number of the token that has these bits, if any does.
    pub fn number_in(bits: u64) -> Option<u32> {
        let number = (bits ^ Self::SALT).wrapping_mul(Self::INVERSE);
        (number < 1 << 16).then_some(number as u32)
    }
}

impl std::fmt::Debug for Token {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.number().fmt(f)
    }
}
