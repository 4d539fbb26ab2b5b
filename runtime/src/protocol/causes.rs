//! What a call that is not on the main stream must find on a client before it runs.

use super::{AnyId, TypeRegistry};
use crate::{
    clock::Tick,
    wire::{BitReader, BitWriter, Malformed},
};

/// The most rows that one call waits for. Any more go on the main stream.
pub(crate) const MAX_CAUSES: usize = 4;

/// The causal dependencies of a call.
#[derive(Clone, Debug, Default)]
pub(crate) struct Causes {
    /// How many events of the main stream must have run.
    pub(crate) events: u64,
    /// Entities, each with the tick that its values must be from, or later.
    pub(crate) rows: Vec<(AnyId, Tick)>,
}

impl Causes {
    /// Writes those of a call that was made on `tick`, when there had been `after` events.
    pub(crate) fn write(
        &self,
        registry: &TypeRegistry,
        tick: Tick,
        after: u64,
        out: &mut BitWriter,
    ) {
        out.bit(self.events > 0);
        if self.events > 0 {
            out.golomb(after - self.events, 1);
        }
        for &(id, changed) in &self.rows {
            out.bit(true);
            registry.write_id(id, out);
            out.golomb(tick.since(changed), 1);
        }
        out.bit(false);
    }

    pub(crate) fn read(
        registry: &TypeRegistry,
        tick: Tick,
        after: u64,
        input: &mut BitReader<'_>,
    ) -> Result<Self, Malformed> {
        let mut causes = Self::default();
        if input.bit()? {
            causes.events = after.saturating_sub(input.golomb(1)?);
        }
        while input.bit()? {
            if causes.rows.len() == MAX_CAUSES {
                return Err(Malformed("a call waits for too many rows"));
            }
            let id = registry.read_id(input)?;
            (causes.rows).push((id, Tick(tick.0.saturating_sub(input.golomb(1)?))));
        }
        Ok(causes)
    }
}
