//! What a match's rules are given on each frame.

use std::{fmt, ops::Index};

use super::{Frame, Outcome, Random, Slot, effects::Effects};

/// The context of a frame. It offers only what is the same on every peer.
pub struct MatchCx<'a> {
    pub(super) frame: u64,
    pub(super) dt: f32,
    pub(super) random: &'a mut Random,
    pub(super) outcome: Option<Outcome>,
    pub(super) effects: &'a mut Effects,
}

impl MatchCx<'_> {
    /// The frame that is running.
    pub fn frame(&self) -> Frame {
        Frame(self.frame)
    }

    /// The length of a frame, in seconds.
    pub fn dt(&self) -> f32 {
        self.dt
    }

    /// The match's random numbers, which roll back with it.
    pub fn random(&mut self) -> &mut Random {
        self.random
    }

    /// Hands a value to the main loop at once, which takes it with
    /// [`Session::drain`](crate::Session::drain).
    ///
    /// When this frame runs again and emits an equal value, that is not handed over twice. An effect
    /// of a wrong guess cannot be taken back, so this suits sounds and sparks.
    pub fn emit<V: Clone + PartialEq + Send + Sync + 'static>(&mut self, value: V) {
        self.effects.play(self.frame, value);
    }

    /// Hands a value to the main loop once this frame is confirmed, if it really happened. It suits
    /// a knockout or a score.
    pub fn emit_confirmed<V: Send + Sync + 'static>(&mut self, value: V) {
        self.effects.hold(self.frame, value);
    }

    /// Makes this frame the last. The match ends once the frame is confirmed. The first outcome counts.
    pub fn finish(&mut self, outcome: Outcome) {
        self.outcome.get_or_insert(outcome);
    }
}

impl fmt::Debug for MatchCx<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("MatchCx").field(&self.frame).finish()
    }
}

/// Every slot's input for one frame. Index it by a [`Slot`] or its number.
#[derive(Debug)]
pub struct Inputs<I>(pub(super) Vec<(I, bool)>);

impl<I> Inputs<I> {
    /// How many slots the match has.
    pub fn slots(&self) -> usize {
        self.0.len()
    }

    /// Each slot and its input, in order.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Slot, &I)> {
        (self.0.iter().enumerate()).map(|(index, (input, _))| (Slot::at(index), input))
    }

    /// Whether the slot has a player on this frame. If not, its input is the default.
    pub fn is_present(&self, slot: Slot) -> bool {
        self.0.get(slot.index()).is_some_and(|it| it.1)
    }
}

impl<I> Index<usize> for Inputs<I> {
    type Output = I;

    fn index(&self, slot: usize) -> &I {
        &self.0[slot].0
    }
}

impl<I> Index<Slot> for Inputs<I> {
    type Output = I;

    fn index(&self, slot: Slot) -> &I {
        &self[slot.index()]
    }
}

/// The orders that run on one frame.
#[derive(Debug)]
pub struct Orders<O>(pub(super) Vec<(Slot, O)>);

impl<O> Orders<O> {
    /// Each order and who gave it: slot by slot, and then in the order given.
    ///
    /// A player can send any value of the type, so check what an order refers to.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (Slot, &O)> {
        self.0.iter().map(|(slot, order)| (*slot, order))
    }
}
