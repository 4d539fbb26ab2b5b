//! The rates at which one server ticks and sends, which need not be its schema's.

use tickwire_schema::{MAX_TICK_RATE, Protocol};

use super::MAX_TICK;
use crate::{
    clock::Tick,
    wire::{BitReader, BitWriter, Malformed},
};

/// A server's clock. Its clients, saves, captures and replays all go by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, crate::Wire)]
pub(crate) struct Timing {
    pub(crate) tick_rate: u32,
    /// It divides the tick rate.
    pub(crate) send_rate: u32,
    /// The ticks by which a world is older than its count says, having run at another rate before a save.
    pub(crate) shift: i64,
}

impl Timing {
    pub(crate) fn of(protocol: &Protocol) -> Self {
        Self::new(protocol.tick_rate, protocol.send_rate)
    }

    /// Raises the send rate to the next that divides the tick rate, or lowers it to that.
    pub(crate) fn new(tick_rate: u32, send_rate: u32) -> Self {
        let divisor = (send_rate..tick_rate).find(|&it| tick_rate.is_multiple_of(it));
        Self {
            tick_rate,
            send_rate: divisor.unwrap_or(tick_rate),
            shift: 0,
        }
    }

    /// These rates for a world that has run up to `tick` by `earlier`, so that its time goes on from there.
    pub(crate) fn after(self, earlier: Self, tick: Tick) -> Self {
        let age = tick.0.saturating_add_signed(earlier.shift) * u64::from(self.tick_rate);
        let age = age.div_ceil(earlier.tick_rate.into()).min(MAX_TICK);
        let shift = age as i64 - tick.0 as i64;
        Self { shift, ..self }
    }

    /// Ticks from one sending of state to the next.
    pub(crate) fn send_interval(self) -> u64 {
        (self.tick_rate / self.send_rate).into()
    }

    pub(crate) fn checked(self) -> Result<Self, Malformed> {
        let is_sound = (1..=MAX_TICK_RATE).contains(&self.tick_rate)
            && self.tick_rate.checked_rem(self.send_rate) == Some(0)
            && self.shift.unsigned_abs() <= MAX_TICK;
        (is_sound.then_some(self)).ok_or(Malformed("a server's rates are impossible"))
    }

    pub(crate) fn write(self, out: &mut BitWriter) {
        out.bits(self.tick_rate.into(), 8);
        out.bits(self.send_rate.into(), 8);
        out.bits(self.shift as u64, 64);
    }

    pub(crate) fn read(input: &mut BitReader<'_>) -> Result<Self, Malformed> {
        let timing = Self {
            tick_rate: input.bits(8)? as u32,
            send_rate: input.bits(8)? as u32,
            shift: input.bits(64)? as i64,
        };
        timing.checked()
    }
}
