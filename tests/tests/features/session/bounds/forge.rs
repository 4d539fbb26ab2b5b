//! Writes packets that no session would, as `docs/reference/wire-format.md` lays them out.

use tickwire::testing::{Direction, Packet};

pub const EVENTS: u64 = 4;
pub const CALLS: u64 = 5;
pub const WRITES: u64 = 9;
pub const MARKER: u64 = 10;
pub const MESSAGE: u64 = 11;
pub const MORE: u64 = 12;
pub const FRAGMENT: u64 = 13;

pub const MAIN: u8 = 0;
pub const RELIABLE: u8 = 4;
pub const BULK: u8 = 5;

/// The bits that number one of the game's nine entity types.
pub const KIND_BITS: u32 = 4;
pub const TRUCK: u64 = 8;

#[derive(Clone)]
pub struct Forged(Vec<bool>);

pub fn forge(tag: u64) -> Forged {
    Forged(Vec::new()).bits(tag, 8)
}

/// A packet that came after the input of `tick`.
pub fn forge_after(tag: u64, tick: u64) -> Forged {
    let option = forge(tag | 128).bits(1, 1).golomb(2, 1);
    option.golomb(tick, 12).bits(1, 1).bits(0, 1)
}

impl Forged {
    pub fn bits(mut self, value: u64, count: u32) -> Self {
        self.0.extend((0..count).map(|bit| value >> bit & 1 == 1));
        self
    }

    pub fn golomb(self, value: u64, order: u32) -> Self {
        let quotient = (value >> order) + 1;
        let length = quotient.ilog2();
        (self.bits(0, length).bits(1, 1))
            .bits(quotient, length)
            .bits(value, order)
    }

    /// The heading of a client's message to the server.
    pub fn heading(self, length: u64) -> Self {
        self.bits(0, 1).golomb(0, 0).golomb(length, 6)
    }

    /// Pads it to a whole byte, and adds `body`.
    pub fn packet(self, direction: Direction, stream: Option<u8>, body: &[u8]) -> Packet {
        let byte = |bits: &[bool]| bits.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit));
        let mut bytes: Vec<_> = self.0.chunks(8).map(byte).collect();
        bytes.extend_from_slice(body);
        match stream {
            Some(stream) => Packet::message(direction, stream, bytes),
            None => Packet::datagram(direction, bytes),
        }
    }

    pub fn up(self, stream: Option<u8>) -> Packet {
        self.packet(Direction::Up, stream, &[])
    }
}
