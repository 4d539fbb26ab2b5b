//! The kinds of packet, and the headers that they share. `docs/reference/wire-format.md` has the layouts.

use std::time::Duration;

use super::Options;
use crate::{
    clock::{Tick, widen},
    wire::{BitReader, BitWriter, Malformed},
};

/// The size at which a stream's message is closed and another begun.
pub(crate) const BATCH_BYTES: usize = 16 * 1024;
/// The bits of its number that a datagram travels with.
pub(crate) const NUMBER_BITS: u32 = 16;
/// A clock's position travels in this many parts of a tick, as a number that wraps at 16 bits.
pub(crate) const SUBTICKS: f64 = 16.0;
/// Each side sends at least this often, to show that it is there and to keep the clocks in step.
pub(crate) const PULSE_INTERVAL: Duration = Duration::from_millis(100);

/// How long a call, a hook or an input waits for something that was done before it.
pub(crate) const MAX_WAIT: Duration = Duration::from_secs(1);
/// The bit of a packet's first byte that says that [`Options`] follow.
pub(super) const HAS_OPTIONS: u64 = 128;

/// Times travel in units of this many microseconds.
const TIME_UNIT: u64 = 250;
const TICK_BITS: u32 = 24;
/// Far beyond any real session, and small enough for exact arithmetic in an `f64`.
pub(crate) const MAX_TICK: u64 = 1 << 44;
/// The longest text that explains a disconnect message.
pub(super) const MAX_DETAIL_BYTES: usize = 1 << 20;

/// The first byte of every packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tag {
    Hello = 1,
    Welcome,
    /// The text of the disconnect message that follows.
    Detail,
    Events,
    Calls,
    State,
    /// A `State` with no chunks.
    Pulse,
    /// A client's acknowledgements and inputs.
    Report,
    /// A client's writes to the fields that it owns.
    Writes,
    /// The place of a client's next bulk message among its calls.
    Marker,
    /// The start of a reliable or bulk message.
    Message,
    /// More of it.
    More,
    /// An unreliable message, or a part of one.
    Fragment,
    /// How much of a client's messages the server has finished with.
    Receipt,
    /// A `Fragment` that the server passes on from another player.
    RelayedFragment,
    /// How much of each stream has arrived.
    Acks,
    /// The round trips of some players.
    RoundTrips,
    /// The exact state of what a client predicts besides its own fields.
    PredictedSet,
    /// Anything about a rollback or lockstep match.
    Match = 32,
    /// Frames of speech, from a speaker or for a listener.
    Voice = 48,
    /// What lets a client resume.
    Ticket = 64,
    /// Which host a connection is to, where that may change; or the client's answer.
    Term,
    /// A piece of the sealed world that an heir holds.
    Copy,
}

impl Tag {
    pub(crate) fn write(self, out: &mut BitWriter) {
        out.bits(self as u64, 8);
    }

    /// Reads a tag, and passes over its options.
    pub(crate) fn read(input: &mut BitReader<'_>) -> Result<Self, Malformed> {
        Ok(Options::read(input)?.0)
    }

    pub(super) fn from_byte(byte: u64) -> Result<Self, Malformed> {
        use Tag::*;
        if byte & HAS_OPTIONS != 0 {
            let tag = Self::from_byte(byte & !HAS_OPTIONS)?;
            let takes_options = matches!(tag, Welcome | Calls | State | Report | Writes | Marker);
            return takes_options.then_some(tag).ok_or(UNKNOWN_TAG);
        }
        let tags = [
            Hello,
            Welcome,
            Detail,
            Events,
            Calls,
            State,
            Pulse,
            Report,
            Writes,
            Marker,
            Message,
            More,
            Fragment,
            Receipt,
            RelayedFragment,
            Acks,
            RoundTrips,
            PredictedSet,
            Match,
            Voice,
            Ticket,
            Term,
            Copy,
        ];
        let tag = tags.into_iter().find(|&tag| tag as u64 == byte);
        tag.ok_or(UNKNOWN_TAG)
    }
}

const UNKNOWN_TAG: Malformed = Malformed("a packet is of no known kind");
pub(crate) const OUT_OF_PLACE: Malformed = Malformed("a packet is out of place");

pub(crate) fn write_tick(tick: Tick, out: &mut BitWriter) {
    out.bits(tick.0, TICK_BITS);
}

pub(crate) fn read_tick(near: Tick, input: &mut BitReader<'_>) -> Result<Tick, Malformed> {
    plausible(widen(input.bits(TICK_BITS)?, TICK_BITS, near.0))
}

/// Writes a tick for a reader that may know of no other yet.
pub(crate) fn write_whole_tick(tick: Tick, out: &mut BitWriter) {
    out.golomb(tick.0, 12);
}

pub(crate) fn read_whole_tick(input: &mut BitReader<'_>) -> Result<Tick, Malformed> {
    plausible(input.golomb(12)?)
}

fn plausible(tick: u64) -> Result<Tick, Malformed> {
    (tick < MAX_TICK)
        .then_some(Tick(tick))
        .ok_or(Malformed("a tick is too large"))
}

pub(crate) fn subticks(position: f64) -> u16 {
    (position * SUBTICKS).round() as i64 as u16
}

pub(super) fn write_time(time: Duration, order: u32, out: &mut BitWriter) {
    let units = time.as_micros() / u128::from(TIME_UNIT);
    out.golomb(units.min(u32::MAX.into()) as u64, order);
}

pub(super) fn read_time(order: u32, input: &mut BitReader<'_>) -> Result<Duration, Malformed> {
    let units = u64::from(input.golomb_u32(order)?);
    Ok(Duration::from_micros(units * TIME_UNIT))
}
