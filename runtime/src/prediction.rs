//! Inputs, client-side prediction with server reconciliation, the predicted set, predicted spawns and lag compensation.

mod buffer;
mod corrections;
mod input;
mod input_calls;
mod predictor;
mod provisional;
mod rewind;
mod sender;
mod set;
mod smoothing;
mod step;

#[cfg(feature = "cli")]
pub(crate) use self::buffer::read_inputs;
#[cfg(feature = "physics")]
pub(crate) use self::set::{Ahead, Bond, Manner, Motion, SavedBodies};
pub(crate) use self::{
    buffer::InputBuffer,
    input_calls::{InputCalls, MAX_LAGS, read_lags, write_lags},
    predictor::Predictor,
    rewind::ViewTimestamp,
    sender::InputSender,
    set::{Mechanics, SetSender},
};
pub use self::{
    corrections::{Cause, Correction},
    rewind::{NoStamp, Past},
    set::Predict,
};
use self::{input::PeerInput, provisional::Provisionals, rewind::Scene};
use crate::{
    clock::Tick,
    protocol::{AnyId, TypeRegistry},
    replication::ReplicaEvent,
    rpc::MAX_INPUT_CALL_BYTES,
    wire::Rules,
    world::{Lifecycle, RowPacker, World},
};

/// The largest input, so that one always fits a datagram beside the acknowledgements.
const MAX_INPUT_BYTES: usize = 512;
/// The most that travels with one input: the largest call, and room to name it.
const MAX_ATTACHED_BYTES: usize = MAX_INPUT_CALL_BYTES + 32;
/// The most inputs in one datagram.
const MAX_REPEATED: usize = 64;
/// The bits of its tick that an input travels with.
const TICK_BITS: u32 = 16;
/// The view moves in this many steps a tick, so that the server can be told exactly where it was.
pub(crate) const VIEW_STEPS: f64 = 256.0;

/// What a world keeps of prediction.
#[derive(Default)]
pub(crate) struct Prediction {
    /// What the player saw, while their step or `with_input` call runs.
    stamp: Option<ViewTimestamp>,
    /// What a [`Past`] keeps for another feature's queries.
    pub(crate) capture_scene: Option<fn(&World, AnyId, &ViewTimestamp) -> Scene>,
    pub(crate) mechanics: Option<&'static dyn Mechanics>,
    /// On the server: what the game has said of who predicts each entity.
    pub(crate) marks: std::collections::BTreeMap<AnyId, Predict>,
    /// On a client: the newest of its inputs that the server is known to have used.
    consumed_input: Option<Tick>,
    provisionals: Provisionals,
    /// The provisional entities that steps have spawned, or spawned again, since this was emptied.
    born: Vec<AnyId>,
    /// The entities that this client has gained or lost, each as it was last drawn.
    handovers: Vec<(AnyId, RowPacker)>,
    spare_ids: Vec<AnyId>,
}

pub(crate) fn install(world: &mut World) {
    world.features.insert(Prediction::default());
    world.observe(|world, event| {
        if let Lifecycle::PeerKicked(peer) | Lifecycle::PeerSuspended(peer) = event
            && let Some(input) = world.peer_state_mut::<PeerInput>(peer)
        {
            (input.value, input.pressed_on) = (None, None);
            match event {
                Lifecycle::PeerKicked(_) => input.is_guessed = true,
                _ => input.stamp = None,
            }
            world
                .peer_state_mut::<set::SharedInputs>(peer)
                .map(std::mem::take);
            world.peer_state_mut::<set::Ahead>(peer).map(std::mem::take);
        }
    });
    world.observe(|world, event| {
        if let Lifecycle::Despawned(id, _) = event
            && !world.is_parked(id)
        {
            world.prediction().marks.remove(&id);
        }
    });
    world.observe(|world, event| match event {
        ReplicaEvent::Spawning(key, id, tick) => world.confirm(key, id, tick),
        ReplicaEvent::Handover(id, slot) => world.note_handover(id, slot),
    });
}

impl World {
    /// On a client, the tick of the newest of its inputs that the server is known to have used.
    pub fn consumed_input(&self) -> Option<Tick> {
        self.state::<Prediction>().consumed_input
    }

    fn prediction(&mut self) -> &mut Prediction {
        self.state_mut()
    }

    fn provisionals(&mut self) -> &mut Provisionals {
        &mut self.prediction().provisionals
    }
}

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
