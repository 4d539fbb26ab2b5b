//! Options, as in TCP: what a packet may say between its tag and the rest.
//!
//! Each starts with its own number. So a packet can gain one without changing its layout, and the
//! parser of today still reads the packets in an old capture.

use super::{Tag, Timing, packet::HAS_OPTIONS, read_whole_tick, write_whole_tick};
use crate::{
    clock::Tick,
    wire::{BitReader, BitWriter, Malformed},
};

/// The most bytes of a client's stream packets that a report repeats.
pub(crate) const MAX_COPIED_BYTES: usize = 256;

const EVENTS: u64 = 0;
const CAUSES: u64 = 1;
const AFTER: u64 = 2;
const WRITES: u64 = 3;
const COPY: u64 = 4;
const UNCOPIED: u64 = 5;
const SET: u64 = 6;
const GUESSED: u64 = 7;
const SKIPPED: u64 = 8;
const TIMING: u64 = 9;

/// The Exp-Golomb order of a count of events or packets.
pub(crate) const COUNT_ORDER: u32 = 8;

/// Where on its own timeline a client did something: after this tick, and before the next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct After {
    pub(crate) tick: Tick,
    /// Whether the client sent an input for it.
    pub(crate) has_input: bool,
}

/// The options of one packet.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Options {
    /// On state: the events that must have run before its change hooks do. On a report: those that have.
    pub(crate) events: Option<u64>,
    /// On the server's calls: each is preceded by its causes.
    pub(crate) has_causes: bool,
    /// On a client's calls, writes and markers. In a datagram it names an input that may not have come.
    pub(crate) after: Option<After>,
    /// On a client's calls: the packets of the main stream, up to the last with writes.
    pub(crate) writes: Option<u64>,
    /// On a report: packets of the main stream that are not yet acknowledged, each after its number.
    pub(crate) copies: Vec<(u64, Vec<u8>)>,
    /// On a report or writes: how many packets the main stream has had, and the tick after which the
    /// first was made that is neither acknowledged nor copied.
    pub(crate) uncopied: Option<(u64, Tick)>,
    /// On a report: the newest frame of the client's predicted set that has come.
    pub(crate) set: Option<Tick>,
    /// On state: how many ticks ago the server had to guess the client's input, if that was lately.
    pub(crate) guessed: Option<u64>,
    /// On state: how many sends in a row an overloaded server leaves out.
    pub(crate) skipped: u32,
    /// On a welcome: the server's rates, if they are not the schema's.
    pub(crate) timing: Option<Timing>,
}

impl Options {
    /// Writes a tag with these options.
    #[inline]
    pub(crate) fn write(&self, tag: Tag, out: &mut BitWriter) {
        if *self == Self::default() {
            return tag.write(out);
        }
        out.bits(tag as u64 | HAS_OPTIONS, 8);
        if let Some(events) = self.events {
            begin(EVENTS, out).golomb(events, COUNT_ORDER);
        }
        if self.has_causes {
            begin(CAUSES, out);
        }
        if let Some(After { tick, has_input }) = self.after {
            write_whole_tick(tick, begin(AFTER, out));
            out.bit(has_input);
        }
        if let Some(count) = self.writes {
            begin(WRITES, out).golomb(count, COUNT_ORDER);
        }
        for (number, packet) in &self.copies {
            begin(COPY, out).golomb(*number, COUNT_ORDER);
            out.golomb(packet.len() as u64, 3);
            out.bytes(packet);
        }
        if let Some((count, tick)) = self.uncopied {
            begin(UNCOPIED, out).golomb(count, COUNT_ORDER);
            write_whole_tick(tick, out);
        }
        if let Some(tick) = self.set {
            write_whole_tick(tick, begin(SET, out));
        }
        if let Some(age) = self.guessed {
            begin(GUESSED, out).golomb(age, 1);
        }
        if self.skipped > 0 {
            begin(SKIPPED, out).golomb(self.skipped.into(), 1);
        }
        if let Some(timing) = self.timing {
            timing.write(begin(TIMING, out));
        }
        out.bit(false);
    }

    /// Reads a packet's tag and options.
    pub(crate) fn read(input: &mut BitReader<'_>) -> Result<(Tag, Self), Malformed> {
        let (byte, mut options) = (input.bits(8)?, Self::default());
        let tag = Tag::from_byte(byte)?;
        while byte & HAS_OPTIONS != 0 && input.bit()? {
            match input.golomb(1)? {
                EVENTS => options.events = Some(input.golomb(COUNT_ORDER)?),
                CAUSES => options.has_causes = true,
                AFTER => {
                    let (tick, has_input) = (read_whole_tick(input)?, input.bit()?);
                    options.after = Some(After { tick, has_input });
                }
                WRITES => options.writes = Some(input.golomb(COUNT_ORDER)?),
                COPY => {
                    let (number, length) = (input.golomb(COUNT_ORDER)?, input.golomb_u32(3)?);
                    options.copies.push((number, input.bytes(length as usize)?));
                }
                UNCOPIED => {
                    options.uncopied = Some((input.golomb(COUNT_ORDER)?, read_whole_tick(input)?));
                }
                SET => options.set = Some(read_whole_tick(input)?),
                GUESSED => options.guessed = Some(input.golomb(1)?),
                SKIPPED => options.skipped = input.golomb_u32(1)?,
                TIMING => options.timing = Some(Timing::read(input)?),
                _ => return Err(Malformed("a packet has an option of no known kind")),
            }
        }
        Ok((tag, options))
    }
}

fn begin(option: u64, out: &mut BitWriter) -> &mut BitWriter {
    out.bit(true);
    out.golomb(option, 1);
    out
}
