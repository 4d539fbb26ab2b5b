//! A player's inputs, from the client that stamps them to the server tick that uses them, and what
//! the client predicts from them meanwhile.

mod buffer;
mod predictor;
mod presses;
mod sender;
mod smoothing;

#[cfg(feature = "cli")]
pub(crate) use self::buffer::read_inputs;
pub(crate) use self::{buffer::InputBuffer, predictor::Predictor, sender::InputSender};
use crate::{
    clock::Tick,
    protocol::{PeerId, TypeRegistry},
    wire::{Malformed, Rules, Unpacker},
    world::{MAX_INPUT_CALL_BYTES, World},
};

/// The largest input, so that one always fits a datagram beside the acknowledgements.
const MAX_INPUT_BYTES: usize = 512;
/// The most that travels with one input: the largest call, and room to name it.
pub(crate) const MAX_ATTACHED_BYTES: usize = MAX_INPUT_CALL_BYTES + 32;
/// The most inputs in one datagram.
const MAX_REPEATED: usize = 64;
/// The bits of its tick that an input travels with.
const TICK_BITS: u32 = 16;
/// The view moves in this many steps a tick, so that the server can be told exactly where it was.
pub(crate) const VIEW_STEPS: f64 = 256.0;

/// The packed input of one tick.
#[derive(Clone, Debug, Default)]
pub(crate) struct Stamped {
    pub(crate) tick: Tick,
    pub(crate) words: Vec<u32>,
    /// On the client: whether a button in it was pressed.
    has_press: bool,
    /// How far behind `tick` the player's view was, in view steps.
    lag: i32,
    /// The `with_input` calls, encoded.
    pub(crate) attached: Vec<u8>,
}

impl Stamped {
    fn view(&self) -> f64 {
        self.tick.position() - f64::from(self.lag) / VIEW_STEPS
    }
}

/// The Exp-Golomb order of an input's lag: whole for the first in a datagram, and then a difference.
fn lag_order(is_first: bool) -> u32 {
    if is_first { 12 } else { 3 }
}

fn input_rules(registry: &TypeRegistry) -> Rules {
    let mut rules = registry.call_rules(true);
    rules.limits.bytes = rules.limits.bytes.min(MAX_INPUT_BYTES);
    rules
}

/// Makes `words` the input that the game reads for `peer`.
fn present(world: &mut World, peer: PeerId, words: &[u32]) -> Result<(), Malformed> {
    let words = Unpacker::new(words, input_rules(&world.registry));
    match world.peers.get_mut(&peer) {
        Some(peer) => (world.code.unpack_input)(&mut peer.input, words),
        None => Ok(()),
    }
}
