//! One client's inputs on the server, waiting for their ticks.

use std::{collections::VecDeque, time::Duration};

use super::{MAX_REPEATED, Stamped, TICK_BITS, input_rules, present, presses::Presses};
use crate::{
    clock::{Tick, widen},
    wire::{BitReader, Malformed},
    world::{Blueprint, PeerId, Stats, World},
};

/// An input stamped further ahead than this is refused.
const MAX_AHEAD: Duration = Duration::from_secs(1);
/// How long the last input is repeated in place of missing ones. After that they are neutral.
const MAX_GUESS: Duration = Duration::from_millis(250);

#[derive(Debug, Default)]
pub(crate) struct InputBuffer {
    /// Oldest first.
    waiting: VecDeque<Stamped>,
    /// The tick of the newest input received.
    newest: Tick,
    /// The input in use, and the tick on which it was taken up.
    current: Option<Stamped>,
    presses: Presses,
    spare: Vec<Stamped>,
    decoded: Vec<Stamped>,
}

impl InputBuffer {
    pub(crate) fn newest(&self) -> Tick {
        self.newest
    }

    /// Reads a datagram's inputs while the server is on tick `now`.
    ///
    /// Returns `None` if it had none, and otherwise how many of them were new.
    pub(crate) fn read(
        &mut self,
        blueprint: &Blueprint,
        now: Tick,
        stats: &mut Stats,
        input: &mut BitReader<'_>,
    ) -> Result<Option<u64>, Malformed> {
        while input.bit()? {
            let later = self.decoded.last();
            let tick = match later {
                None => Some(widen(input.bits(TICK_BITS)?, TICK_BITS, now.0)),
                Some(later) => later.tick.0.checked_sub(1),
            };
            let mut stamped = self.spare.pop().unwrap_or_default();
            stamped.tick = Tick(tick.ok_or(Malformed("an input is older than the session"))?);
            stamped.words.clear();
            let base = later.map(|later| &*later.words);
            blueprint
                .input
                .read(base, input, input_rules(blueprint), &mut stamped.words)?;
            self.decoded.push(stamped);
            if self.decoded.len() > MAX_REPEATED {
                return Err(Malformed("a datagram holds too many inputs"));
            }
        }
        let mut new = (!self.decoded.is_empty()).then_some(0);
        let horizon = now + blueprint.rate.ticks(MAX_AHEAD) as u64;
        while let Some(stamped) = self.decoded.pop() {
            let is_new = stamped.tick > self.newest;
            new = new.map(|count| count + u64::from(is_new));
            if is_new && stamped.tick <= horizon {
                self.newest = stamped.tick;
                self.waiting.push_back(stamped);
            } else {
                stats.inputs_refused += u64::from(is_new);
                self.spare.push(stamped);
            }
        }
        Ok(new)
    }

    /// Makes the input for the world's tick the one that the game reads for `peer`.
    ///
    /// A late input stands in for the missing one, and its presses still count.
    pub(crate) fn consume(&mut self, world: &mut World, peer: PeerId) -> Result<(), Malformed> {
        let blueprint = &*world.blueprint;
        while let Some(mut input) = self.waiting.pop_front_if(|input| input.tick <= world.tick) {
            self.presses.collect(&blueprint.input, &input.words, false);
            input.tick = world.tick;
            self.spare.extend(self.current.replace(input));
        }
        let Some(current) = &mut self.current else {
            return Ok(());
        };
        if world.tick.since(current.tick) as f64 > blueprint.rate.ticks(MAX_GUESS) {
            current.words.clone_from(&blueprint.neutral_input);
        }
        self.presses.hand_out(&blueprint.input, &mut current.words);
        present(world, peer, &current.words)
    }
}
