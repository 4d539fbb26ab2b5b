//! Duplicate detection for datagrams that are never acknowledged.

use super::NUMBER_BITS;
use crate::{
    clock::widen,
    wire::{BitReader, Malformed},
};

/// How far behind the newest datagram another may be, and still be told from a duplicate.
const DUPLICATE_WINDOW: u64 = 128;

/// A sliding anti-replay window, as in IPsec: it weeds out repeated datagrams of calls and messages.
#[derive(Debug, Default)]
pub(crate) struct Sequencer {
    newest: u64,
    /// Bit `n` is set if the datagram `n` before the newest has come.
    seen: u128,
}

impl Sequencer {
    pub(crate) fn after(newest: u64) -> Self {
        Self { newest, seen: 0 }
    }

    /// Reads the number of a packet, which only a datagram has. `None` for a repeat.
    pub(crate) fn read_number(
        &mut self,
        stream: Option<u8>,
        input: &mut BitReader<'_>,
    ) -> Result<Option<u64>, Malformed> {
        if stream.is_some() {
            return Ok(Some(0));
        }
        let number = widen(input.bits(NUMBER_BITS)?, NUMBER_BITS, self.newest);
        if number > self.newest {
            let ahead = u32::try_from(number - self.newest).unwrap_or(u32::MAX);
            (self.newest, self.seen) = (number, self.seen.checked_shl(ahead).unwrap_or(0));
        }
        let behind = self.newest - number;
        if behind >= DUPLICATE_WINDOW || self.seen >> behind & 1 == 1 {
            return Ok(None);
        }
        self.seen |= 1 << behind;
        Ok(Some(number))
    }
}
