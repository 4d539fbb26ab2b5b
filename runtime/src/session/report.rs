//! The parts of a client's report that are not acknowledgements or inputs.

use crate::{
    protocol::Stats,
    wire::{BitReader, BitWriter, Malformed},
};

/// Writes the counts that only a client can make, if it is time to.
pub(super) fn write_counts(stats: Option<&Stats>, out: &mut BitWriter) {
    out.bit(stats.is_some());
    if let Some(stats) = stats {
        out.golomb(stats.corrections, 0);
        out.golomb(stats.stale_drops, 0);
    }
}

pub(super) fn read_counts(stats: &mut Stats, input: &mut BitReader<'_>) -> Result<(), Malformed> {
    if input.bit()? {
        stats.corrections = stats.corrections.max(input.golomb(0)?);
        stats.stale_drops = stats.stale_drops.max(input.golomb(0)?);
    }
    Ok(())
}
