//! A player's inputs, from the client that stamps them to the server tick that uses them.

mod buffer;
mod presses;
mod sender;

pub(crate) use self::{buffer::InputBuffer, sender::InputSender};
use crate::{
    clock::Tick,
    wire::{Malformed, Rules, Unpacker},
    world::{Blueprint, PeerId, World},
};

/// The largest input, so that one always fits a datagram beside the acknowledgements.
const MAX_INPUT_BYTES: usize = 512;
/// The most inputs in one datagram.
const MAX_REPEATED: usize = 64;
/// The bits of its tick that an input travels with.
const TICK_BITS: u32 = 16;

/// The packed input of one tick.
#[derive(Clone, Debug, Default)]
struct Stamped {
    tick: Tick,
    words: Vec<u32>,
}

fn input_rules(blueprint: &Blueprint) -> Rules {
    let mut rules = blueprint.call_rules(true);
    rules.limits.bytes = rules.limits.bytes.min(MAX_INPUT_BYTES);
    rules
}

/// Makes `words` the input that the game reads for `peer`.
fn present(world: &mut World, peer: PeerId, words: &[u32]) -> Result<(), Malformed> {
    let words = Unpacker::new(words, input_rules(&world.blueprint));
    match world.peers.get_mut(&peer) {
        Some(peer) => (world.blueprint.unpack_input)(&mut peer.input, words),
        None => Ok(()),
    }
}
