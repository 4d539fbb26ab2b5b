//! A match's whole state, behind a trait object: the game's own, the random numbers and the outcome.

use std::{
    any::Any,
    panic::{self, AssertUnwindSafe},
    sync::Arc,
};

use xxhash_rust::xxh64::xxh64;

use super::{
    Difference, Inputs, Match, MatchCx, MatchError, Orders, Outcome, Random, Rollback, Slot,
    config::WIDEST_ORDER_LIMITS,
    desync::Differ,
    effects::Effects,
    kind::{INPUT_RULES, Kind, unpack},
    log::{Entry, Log},
    message::MAX_STATE_BYTES,
    state::{Purpose, Saver, from_bytes, inspect_bytes},
};
use crate::{wire::Malformed, world::panic_message};

/// A fixed-timestep driver: it runs one frame of a log on a state.
#[derive(Clone)]
pub(super) struct Stepper {
    pub(super) kind: Arc<Kind>,
    pub(super) dt: f32,
    /// Whether a panic in the rules finishes the match. If not, it unwinds.
    pub(super) contains_panics: bool,
    /// Kept, so that a frame need not allocate.
    row: Vec<Entry>,
}

impl Stepper {
    pub(super) fn new(kind: Arc<Kind>, dt: f32, contains_panics: bool) -> Self {
        Self {
            kind,
            dt,
            contains_panics,
            row: Vec::new(),
        }
    }

    /// Runs a frame. If a panic is contained, the match finishes there as [`Outcome::Panicked`].
    ///
    /// That is a finish like any other: every peer reaches it on the same frame, and one that
    /// reached it on a wrong guess rolls it back.
    pub(super) fn run(
        &mut self,
        state: &mut dyn Machine,
        log: &Log,
        frame: u64,
        out: &mut Effects,
    ) {
        log.row(frame, &mut self.row);
        let mut step = || state.step(&self.kind, &self.row, frame, self.dt, out);
        if !self.contains_panics {
            return step();
        }
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(step)) {
            let (name, text) = (self.kind.name, panic_message(&*payload));
            tracing::error!("the rules of {name} panicked on frame {frame}: {text:?}");
            state.finish(frame + 1, Outcome::Panicked);
        }
    }
}

/// A type-erased match state that can be stepped, saved and restored.
pub(super) trait Machine: Any + Send + Sync {
    /// Runs a frame on an entry for each slot, unless the match has finished.
    fn step(&mut self, kind: &Kind, row: &[Entry], frame: u64, dt: f32, effects: &mut Effects);
    /// Finishes the match before this frame.
    fn finish(&mut self, frame: u64, outcome: Outcome);
    fn snapshot(&self) -> Box<dyn Machine>;
    /// `from` is of the same type of match.
    fn restore(&mut self, from: &dyn Machine);
    fn save(&self, saver: &mut Saver);
    /// `expected` is of the same type of match.
    fn diff(&self, expected: &dyn Machine) -> Vec<Difference>;
    /// The frame after the last, and how the match ended, if it has.
    fn end(&self) -> Option<(u64, Outcome)>;
    /// The game's own state.
    fn state(&self) -> &dyn Any;
}

impl dyn Machine {
    pub(super) fn hash(&self) -> u64 {
        self.hash_for(Purpose::Hashing)
    }

    pub(super) fn hash_for(&self, purpose: Purpose) -> u64 {
        let mut saver = Saver {
            purpose,
            ..Saver::default()
        };
        self.save(&mut saver);
        xxh64(&saver.bytes, 0)
    }

    pub(super) fn to_bytes(&self) -> Result<Vec<u8>, MatchError> {
        let mut saver = Saver::default();
        self.save(&mut saver);
        if let Some(violation) = saver.refused {
            return Err(MatchError::unsendable(violation));
        }
        match saver.bytes.len() {
            ..=MAX_STATE_BYTES => Ok(saver.bytes),
            bytes => Err(MatchError::Unsendable(format!(
                "the state is {bytes} bytes, over the limit of {MAX_STATE_BYTES}"
            ))),
        }
    }
}

/// What is saved, in this order.
type Whole<M> = (M, Random, Option<(u64, Outcome)>);

struct Typed<M: Match> {
    whole: Whole<M>,
    inputs: Inputs<M::Input>,
    orders: Orders<M::Order>,
}

fn boxed<M: Match>(whole: Whole<M>) -> Box<dyn Machine> {
    let (inputs, orders) = (Inputs(Vec::new()), Orders(Vec::new()));
    Box::new(Typed {
        whole,
        inputs,
        orders,
    })
}

/// A match at its start, as every peer will load it.
pub(super) fn start<M: Match>(state: M, seed: u64) -> Result<Box<dyn Machine>, MatchError> {
    let bytes = boxed((state, Random::new(seed), None)).to_bytes()?;
    load::<M>(&bytes).map_err(MatchError::unsendable)
}

pub(super) fn load<M: Match>(bytes: &[u8]) -> Result<Box<dyn Machine>, Malformed> {
    from_bytes::<Whole<M>>(bytes).map(boxed)
}

pub(super) fn inspect<M: Match>(bytes: &[u8]) -> Result<Box<dyn Machine>, Malformed> {
    inspect_bytes::<Whole<M>>(bytes).map(boxed)
}

fn whole<M: Match>(machine: &dyn Machine) -> &Whole<M> {
    let machine: &dyn Any = machine;
    let typed = machine.downcast_ref::<Typed<M>>();
    &typed.expect("a match has one type of state").whole
}

impl<M: Match> Machine for Typed<M> {
    fn step(&mut self, kind: &Kind, row: &[Entry], frame: u64, dt: f32, effects: &mut Effects) {
        let (state, random, end) = &mut self.whole;
        if end.is_some() {
            return;
        }
        // Every entry was checked on its way into the log, so it unpacks.
        self.inputs.0.clear();
        self.orders.0.clear();
        for (slot, entry) in row.iter().enumerate() {
            let words = entry.input.as_ref().unwrap_or(&kind.neutral);
            let input = unpack(words, INPUT_RULES).unwrap_or_default();
            self.inputs.0.push((input, entry.input.is_some()));
            if let Some(batch) = &entry.orders {
                let _ = kind.read_batch(batch, WIDEST_ORDER_LIMITS, |words, rules| {
                    self.orders.0.push((Slot::at(slot), unpack(words, rules)?));
                    Ok(())
                });
            }
        }
        let mut cx = MatchCx {
            frame,
            dt,
            random,
            outcome: None,
            effects,
        };
        state.__tickwire_step(&mut cx, &self.inputs, &self.orders);
        *end = cx.outcome.map(|outcome| (frame + 1, outcome));
    }

    fn finish(&mut self, frame: u64, outcome: Outcome) {
        self.whole.2 = Some((frame, outcome));
    }

    fn snapshot(&self) -> Box<dyn Machine> {
        boxed(self.whole.snapshot())
    }

    fn restore(&mut self, from: &dyn Machine) {
        self.whole.restore(whole(from));
    }

    fn save(&self, saver: &mut Saver) {
        self.whole.save(saver);
    }

    fn diff(&self, expected: &dyn Machine) -> Vec<Difference> {
        let (own, other, mut differ) = (&self.whole, whole::<M>(expected), Differ::default());
        own.0.diff(&other.0, &mut differ);
        if own.1 != other.1 {
            let states = [own.1, other.1].map(|it| format!("{it:x?}"));
            differ.field("cx.random()", |differ| differ.report(states));
        }
        if own.2 != other.2 {
            let ends = [own.2, other.2].map(|it| format!("{it:?}"));
            differ.field("cx.finish()", |differ| differ.report(ends));
        }
        differ.finish()
    }

    fn end(&self) -> Option<(u64, Outcome)> {
        self.whole.2
    }

    fn state(&self) -> &dyn Any {
        &self.whole.0
    }
}
