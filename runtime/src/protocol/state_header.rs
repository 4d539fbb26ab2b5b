//! The header of a datagram of state.

use std::time::Duration;

use super::{
    NUMBER_BITS, SentPackets,
    packet::{read_time, write_time},
    read_tick, write_tick,
};
use crate::{
    clock::{Tick, widen},
    wire::{BitReader, BitWriter, Malformed, unzigzag, zigzag},
};

/// What follows the tag of a `State` or a `Pulse`.
pub(crate) struct StateHeader {
    pub(crate) number: u64,
    pub(crate) tick: Tick,
    pub(crate) feedback: Feedback,
}

impl StateHeader {
    /// Numbers a datagram that is sent at `now`, and writes its header after its tag. That uses up
    /// the `feedback`.
    #[inline]
    pub(crate) fn write(
        sent_packets: &mut SentPackets,
        (tick, now): (Tick, Duration),
        feedback: &mut Feedback,
        out: &mut BitWriter,
    ) {
        out.bits(sent_packets.issue(now), NUMBER_BITS);
        write_tick(tick, out);
        std::mem::take(feedback).write(tick, out);
    }

    /// The reader's `newest` number and tick give the upper bits of this one's.
    pub(crate) fn read(newest: (u64, Tick), input: &mut BitReader<'_>) -> Result<Self, Malformed> {
        let number = widen(input.bits(NUMBER_BITS)?, NUMBER_BITS, newest.0);
        let tick = read_tick(newest.1, input)?;
        Ok(Self {
            number,
            tick,
            feedback: Feedback::read(tick, input)?,
        })
    }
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
    fn write(self, now: Tick, out: &mut BitWriter) {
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

    fn read(now: Tick, input: &mut BitReader<'_>) -> Result<Self, Malformed> {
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
