//! The kinds of packet, and the headers that they share. `docs/reference/wire-format.md` has the layouts.

use std::time::Duration;

use crate::{
    clock::{Tick, widen},
    wire::{BitReader, BitWriter, Malformed, unzigzag, zigzag},
};

/// The size at which a stream's message is closed and another begun.
pub(crate) const BATCH_BYTES: usize = 16 * 1024;
/// The bits of its number that a datagram travels with.
pub(crate) const NUMBER_BITS: u32 = 16;
/// A clock's position travels in this many parts of a tick, as a number that wraps at 16 bits.
pub(crate) const SUBTICKS: f64 = 16.0;
/// Each side sends at least this often, to show that it is there and to keep the clocks in step.
pub(crate) const PULSE_INTERVAL: Duration = Duration::from_millis(100);

const TICK_BITS: u32 = 24;
/// Far beyond any real session, and small enough for exact arithmetic in an `f64`.
const MAX_TICK: u64 = 1 << 44;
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
    /// Anything about a rollback or lockstep match.
    Match = 32,
    /// Frames of speech, from a speaker or for a listener.
    Voice = 48,
    /// What lets a client resume.
    Ticket = 64,
}

impl Tag {
    pub(crate) fn write(self, out: &mut BitWriter) {
        out.bits(self as u64, 8);
    }

    pub(crate) fn read(input: &mut BitReader<'_>) -> Result<Self, Malformed> {
        use Tag::*;
        let byte = input.bits(8)?;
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
            Match,
            Voice,
            Ticket,
        ];
        let tag = tags.into_iter().find(|&tag| tag as u64 == byte);
        tag.ok_or(Malformed("a packet is of no known kind"))
    }
}

pub(crate) const OUT_OF_PLACE: Malformed = Malformed("a packet is out of place");

/// What an item of an `Events` message is.
#[derive(Clone, Copy, Debug)]
pub(crate) enum EventTag {
    EntityEvent,
    Call,
    Roster,
    /// The count of changes that will bring the world as it is on joining.
    Loading,
    /// They have all been sent.
    Ready,
    Layer,
    /// The place of the next bulk message.
    Marker,
}

impl EventTag {
    /// The bits of the first three. Any other is a 3 in these, and then as many more.
    pub(crate) const BITS: u32 = 2;

    pub(crate) fn write(self, out: &mut BitWriter) {
        out.bits((self as u64).min(3), Self::BITS);
        if let Some(rest) = (self as u64).checked_sub(3) {
            out.bits(rest, Self::BITS);
        }
    }

    pub(crate) fn read(input: &mut BitReader<'_>) -> Result<Self, Malformed> {
        Ok(match input.bits(Self::BITS)? as usize {
            3 => [Self::Loading, Self::Ready, Self::Layer, Self::Marker]
                [input.bits(Self::BITS)? as usize],
            common => [Self::EntityEvent, Self::Call, Self::Roster][common],
        })
    }
}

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

/// What the server tells a client about its own connection, in the header of a `State`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Feedback {
    /// How far the client's tick must be ahead of its local clock, in subticks, for the latest of
    /// its recent inputs to have been just in time.
    pub(crate) lead: Option<u16>,
    /// The newest input that the server has.
    pub(crate) input: Option<Tick>,
    /// The newest input that it has used.
    pub(crate) consumed: Option<Tick>,
    /// In a game that predicts: how many private rows this tick's datagrams must bring for the
    /// client to have all of them as they are now, and the low bits of the count of events so far.
    pub(crate) progress: Option<(u32, u16)>,
    /// The round trip and its deviation.
    pub(crate) round_trip: Option<(Duration, Duration)>,
}

impl Feedback {
    /// Times travel in units of this many microseconds.
    const UNIT: u64 = 250;

    pub(crate) fn write(self, now: Tick, out: &mut BitWriter) {
        out.bit(self.lead.is_some());
        if let Some(lead) = self.lead {
            out.bits(lead.into(), 16);
        }
        for tick in [self.input, self.consumed] {
            out.bit(tick.is_some());
            if let Some(tick) = tick {
                out.golomb(zigzag(tick.0.wrapping_sub(now.0) as i32).into(), 1);
            }
        }
        out.bit(self.progress.is_some());
        if let Some((rows, events)) = self.progress {
            out.golomb(rows.into(), 0);
            out.bits(events.into(), 16);
        }
        out.bit(self.round_trip.is_some());
        if let Some((round_trip, deviation)) = self.round_trip {
            write_time(round_trip, 7, out);
            write_time(deviation, 3, out);
        }
    }

    pub(crate) fn read(now: Tick, input: &mut BitReader<'_>) -> Result<Self, Malformed> {
        let mut feedback = Self::default();
        if input.bit()? {
            feedback.lead = Some(input.bits(16)? as u16);
        }
        for tick in [&mut feedback.input, &mut feedback.consumed] {
            if input.bit()? {
                let ahead = unzigzag(input.golomb_u32(1)?);
                *tick = Some(Tick(now.0.saturating_add_signed(ahead.into())));
            }
        }
        if input.bit()? {
            feedback.progress = Some((input.golomb_u32(0)?, input.bits(16)? as u16));
        }
        if input.bit()? {
            feedback.round_trip = Some((read_time(7, input)?, read_time(3, input)?));
        }
        Ok(feedback)
    }
}

pub(super) fn write_time(time: Duration, order: u32, out: &mut BitWriter) {
    let units = time.as_micros() / u128::from(Feedback::UNIT);
    out.golomb(units.min(u32::MAX.into()) as u64, order);
}

pub(super) fn read_time(order: u32, input: &mut BitReader<'_>) -> Result<Duration, Malformed> {
    Ok(Duration::from_micros(
        u64::from(input.golomb_u32(order)?) * Feedback::UNIT,
    ))
}
