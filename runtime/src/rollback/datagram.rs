//! The packet of inputs, which has one layout in both directions.
//!
//! It has an epoch, a gap bit, a lag, a base frame, and then for each slot an acknowledgement, a run
//! of entries or nothing. Frames are written as their distance from the base.

use super::{
    kind::Kind,
    log::{Carry, Run, Track},
    message::plausible,
};
use crate::{
    clock::widen,
    wire::{BitReader, BitWriter, Malformed, unzigzag, zigzag},
};

/// A player is never far from the others, so its frames travel in this many bits.
const SHORT_BITS: u32 = 16;
/// A lag travels in this many parts of a frame.
const LAG_STEPS: f32 = 8.0;
const MAX_LAG: f32 = 128.0;
/// What the runs of one datagram may take together.
const RUN_BITS: usize = 900 * 8;

#[derive(Clone, Copy)]
pub(super) struct Header {
    /// Whether the sender was given a run that it could not use.
    pub(super) saw_gap: bool,
    /// From a player, how far it is ahead of the inputs that it has. To one, the others' mean.
    pub(super) lag: Option<f32>,
}

/// What a datagram is to say of one slot.
pub(super) enum Part<'a> {
    /// The sender has the entries before this frame.
    Ack(u64),
    Entries(&'a Track, std::ops::Range<u64>),
}

/// What a datagram said of one slot.
pub(super) enum Said {
    Nothing,
    Ack(u64),
    Entries(Run),
}

/// Writes a packet, and says whether every run fitted. `is_short` says that the reader is sure to be
/// near `base`. The epoch changes with each start that a peer is sent, which tells stale from fresh.
pub(super) fn write<'a>(
    kind: &Kind,
    epoch: u8,
    header: Header,
    (base, is_short): (u64, bool),
    parts: impl Iterator<Item = Part<'a>>,
) -> (Vec<u8>, bool) {
    let out = &mut BitWriter::default();
    out.bits(epoch.into(), 8);
    out.bit(header.saw_gap);
    out.bit(header.lag.is_some());
    if let Some(lag) = header.lag {
        let steps = (lag.clamp(-MAX_LAG, MAX_LAG) * LAG_STEPS).round();
        out.golomb(zigzag(steps as i32).into(), 5);
    }
    out.bit(is_short);
    if is_short {
        out.bits(base, SHORT_BITS);
    } else {
        out.golomb(base, 12);
    }
    let parts = Vec::from_iter(parts);
    let runs = parts.iter().filter(|it| matches!(it, Part::Entries(..)));
    let (share, mut is_whole) = (RUN_BITS / runs.count().max(1), true);
    let write_frame = |frame: u64, out: &mut BitWriter| {
        out.golomb(zigzag(frame.wrapping_sub(base) as i32).into(), 2);
    };
    for part in parts {
        match part {
            Part::Ack(frame) => {
                out.bit(true);
                write_frame(frame, out);
            }
            Part::Entries(track, frames) if !frames.is_empty() => {
                out.bits(0b10, 2);
                write_frame(frames.start, out);
                is_whole &=
                    track.write(kind, frames.clone(), Carry::Marks, share, out) == frames.end;
            }
            Part::Entries(..) => out.bits(0, 2),
        }
    }
    (out.finish().to_vec(), is_whole)
}

/// Reads a packet, unless it is of another epoch. Its frames are taken to be `near` that one.
pub(super) fn read(
    kind: &Kind,
    bytes: &[u8],
    epoch: u8,
    slots: usize,
    near: u64,
) -> Result<Option<(Header, Vec<Said>)>, Malformed> {
    let input = &mut BitReader::new(bytes);
    if input.bits(8)? != u64::from(epoch) {
        return Ok(None);
    }
    let saw_gap = input.bit()?;
    let lag = input.bit()?.then(|| read_signed(5, input)).transpose()?;
    let lag = lag.map(|steps| (steps as f32 / LAG_STEPS).clamp(-MAX_LAG, MAX_LAG));
    let base = match input.bit()? {
        true => widen(input.bits(SHORT_BITS)?, SHORT_BITS, near),
        false => plausible(input.golomb(12)?)?,
    };
    let read_frame = |input: &mut BitReader<'_>| {
        plausible(base.wrapping_add_signed(read_signed(2, input)?.into()))
    };
    let mut said = Vec::with_capacity(slots);
    for _ in 0..slots {
        said.push(if input.bit()? {
            Said::Ack(read_frame(input)?)
        } else if input.bit()? {
            Said::Entries(Run::read(kind, read_frame(input)?, Carry::Marks, input)?)
        } else {
            Said::Nothing
        });
    }
    input.finish()?;
    Ok(Some((Header { saw_gap, lag }, said)))
}

fn read_signed(order: u32, input: &mut BitReader<'_>) -> Result<i32, Malformed> {
    input.golomb_u32(order).map(unzigzag)
}
