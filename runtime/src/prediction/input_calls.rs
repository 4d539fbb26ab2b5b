//! The calls that travel with an input, and the view at which the player made each.

use std::{collections::VecDeque, sync::Arc};

use super::{MAX_ATTACHED_BYTES, VIEW_STEPS};
use crate::{
    clock::Tick,
    protocol::TypeRegistry,
    rpc::{Call, Route, read_call, write_call},
    wire::{BitReader, BitWriter, Malformed, unzigzag, zigzag},
};

/// The most entity types with a delay of their own that the server is told of.
pub(crate) const MAX_LAGS: usize = 8;

const LAG_ORDER: u32 = 11;

fn write_lag(ticks: f64, out: &mut BitWriter) {
    out.golomb(zigzag((ticks * VIEW_STEPS) as i32).into(), LAG_ORDER);
}

fn read_lag(input: &mut BitReader<'_>) -> Result<f64, Malformed> {
    Ok(f64::from(unzigzag(input.golomb_u32(LAG_ORDER)?)) / VIEW_STEPS)
}

/// Writes how far behind the view each entity type with a delay of its own is drawn.
pub(crate) fn write_lags(registry: &TypeRegistry, lags: &[(u16, f64)], out: &mut BitWriter) {
    for &(kind, lag) in lags.iter().filter(|_| registry.stamps_views()) {
        out.bit(true);
        registry.write_kind(kind, out);
        write_lag(lag, out);
    }
    out.bit(false);
}

pub(crate) fn read_lags(
    registry: &TypeRegistry,
    lags: &mut Arc<[(u16, f64)]>,
    input: &mut BitReader<'_>,
) -> Result<(), Malformed> {
    let mut read = Vec::new();
    while input.bit()? {
        if read.len() == MAX_LAGS {
            return Err(Malformed("too many entity types have a delay of their own"));
        }
        read.push((registry.read_kind(input)?, read_lag(input)?));
    }
    if **lags != read {
        *lags = read.into();
    }
    Ok(())
}

/// The `with_input` calls that wait for a tick, each with the view at which it was made.
#[derive(Debug, Default)]
pub(crate) struct InputCalls {
    waiting: VecDeque<(f64, Call)>,
    bits: BitWriter,
}

impl InputCalls {
    pub(crate) fn push(&mut self, view: f64, call: Call) {
        self.waiting.push_back((view, call));
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.waiting.is_empty()
    }

    /// Encodes as many as may travel with the input of `tick`. The others wait for the next.
    pub(crate) fn take(&mut self, registry: &TypeRegistry, tick: Tick) -> &[u8] {
        let out = &mut self.bits;
        out.clear();
        while let Some((view, call)) = self.waiting.front() {
            let before = out.len();
            out.bit(true);
            write_lag(tick.position() - view, out);
            write_call(registry, call, out);
            if out.len() >= MAX_ATTACHED_BYTES * 8 {
                out.truncate(before);
                break;
            }
            self.waiting.pop_front();
        }
        if !out.is_empty() {
            out.bit(false);
        }
        out.finish()
    }

    /// Reads the next call that came with the input of `tick`, and its view.
    pub(crate) fn read(
        registry: &TypeRegistry,
        tick: Tick,
        input: &mut BitReader<'_>,
    ) -> Result<Option<(f64, Call)>, Malformed> {
        if !input.bit()? {
            return input.finish().map(|()| None);
        }
        let view = tick.position() - read_lag(input)?;
        let call = read_call(registry, true, Route::Input, input)?;
        Ok(Some((view, call)))
    }
}
