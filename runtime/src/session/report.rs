//! The `Report` packet, which a client sends on each tick or pulse. Its inputs follow what is here.

use std::sync::Arc;

use crate::{
    prediction::read_lags,
    protocol::{AckRanges, TypeRegistry},
    wire::{BitReader, Malformed, Part},
};

/// What the last report said. It is kept for its memory.
#[derive(Debug, Default)]
pub(crate) struct Report {
    /// When the newest input was due on the client's own clock, in subticks.
    pub(super) stamp: u16,
    pub(super) acks: AckRanges,
    /// How many rows have come over the stream.
    pub(super) rows_arrived: u64,
    /// The corrections and stale drops, which only a client can count. It says them now and then.
    pub(super) counts: [u64; 2],
    pub(super) lags: Arc<[(u16, f64)]>,
}

impl Report {
    pub(crate) fn read(
        &mut self,
        registry: &TypeRegistry,
        input: &mut BitReader<'_>,
    ) -> Result<(), Malformed> {
        self.stamp = input.bits(16)? as u16;
        input.mark(Part::Acks);
        self.acks.read(input)?;
        self.rows_arrived = input.golomb(0)?;
        input.mark(Part::Framing);
        if input.bit()? {
            // Reports may be reordered, and counts only grow.
            for count in &mut self.counts {
                *count = input.golomb(0)?.max(*count);
            }
        }
        read_lags(registry, &mut self.lags, input)
    }
}
