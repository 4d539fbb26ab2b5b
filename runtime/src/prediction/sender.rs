//! A client's inputs: quantised once, stamped with a tick, and repeated until acknowledged.

use std::collections::VecDeque;

use super::{
    MAX_INPUT_BYTES, MAX_REPEATED, Stamped, TICK_BITS, input_rules, present, presses::Presses,
};
use crate::{
    clock::Tick,
    codec::Plain,
    wire::{BitWriter, Malformed, Wire},
    world::{Blueprint, RowPacker, World, check_value},
};

/// The room for inputs in one datagram. Beyond it the oldest are left out.
const MAX_BITS: usize = (MAX_INPUT_BYTES + 64) * 8;

pub(crate) struct InputSender {
    packed: RowPacker,
    /// The controls as the game last set them.
    held: Option<Vec<u32>>,
    presses: Presses,
    /// Of consecutive ticks, oldest first.
    unacked: VecDeque<Stamped>,
    spare: Vec<Stamped>,
}

impl InputSender {
    pub(crate) fn new(blueprint: &Blueprint) -> Self {
        Self {
            packed: RowPacker::new(input_rules(blueprint).limits),
            held: None,
            presses: Presses::default(),
            unacked: VecDeque::new(),
            spare: Vec::new(),
        }
    }

    /// Whether the game has set an input, so that one is sent on every tick.
    pub(crate) fn is_active(&self) -> bool {
        self.held.is_some()
    }

    /// Takes the game's controls. If they break a limit, the previous ones stay.
    pub(crate) fn set(&mut self, world: &mut World, input: &impl Wire) {
        self.packed.clear();
        self.packed.field(input, &Plain);
        let blueprint = world.blueprint.clone();
        let (form, rules) = (&blueprint.input, input_rules(&blueprint));
        match check_value(world, &self.packed, 0, form, rules, || {
            "the input".to_owned()
        }) {
            Ok(()) => {
                self.packed
                    .words()
                    .clone_into(self.held.get_or_insert_default());
                self.presses.collect(form, self.packed.words(), true);
            }
            Err(warning) => world.warn_once(warning),
        }
    }

    /// Fixes the input of the world's tick, and makes it the one that the game reads.
    pub(crate) fn stamp(&mut self, world: &mut World) -> Result<(), Malformed> {
        let (Some(held), Some(peer)) = (&self.held, world.local_peer) else {
            return Ok(());
        };
        let mut input = self.spare.pop().unwrap_or_default();
        input.tick = world.tick;
        input.words.clone_from(held);
        self.presses
            .hand_out(&world.blueprint.input, &mut input.words);
        present(world, peer, &input.words)?;

        if self
            .unacked
            .back()
            .is_some_and(|last| last.tick + 1 != input.tick)
        {
            self.spare.extend(self.unacked.drain(..));
        } else if self.unacked.len() == MAX_REPEATED {
            self.spare.extend(self.unacked.pop_front());
        }
        self.unacked.push_back(input);
        Ok(())
    }

    /// The server has every input up to `tick`.
    pub(crate) fn handle_ack(&mut self, tick: Tick) {
        while let Some(input) = self.unacked.pop_front_if(|input| input.tick <= tick) {
            self.spare.push(input);
        }
    }

    /// Writes the unacknowledged inputs, newest first, each against the one after it.
    pub(crate) fn write(&self, blueprint: &Blueprint, out: &mut BitWriter) {
        let start = out.len();
        let mut later: Option<&[u32]> = None;
        for input in self.unacked.iter().rev() {
            let before = out.len();
            out.bit(true);
            if later.is_none() {
                out.bits(input.tick.0, TICK_BITS);
            }
            blueprint.input.write(&input.words, later, out);
            if out.len() - start > MAX_BITS {
                out.truncate(before);
                break;
            }
            later = Some(&input.words);
        }
        out.bit(false);
    }
}
