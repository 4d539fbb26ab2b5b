//! Each player's input, as the game's handlers read it.

use super::{ViewTimestamp, input_rules};
use crate::{
    clock::Tick,
    protocol::PeerId,
    wire::{Malformed, PressQueue, Unpacker},
    world::{Cx, Input, KnowsInput, Networked, World},
};

/// When a button was pressed, and what the player was looking at.
#[derive(Clone, Copy, Debug)]
pub(super) struct Press {
    pub(super) tick: Tick,
    pub(super) view: f64,
}

pub(super) type Presses = PressQueue<Press>;

/// One peer's input for the tick that is running.
#[derive(Default)]
pub(super) struct PeerInput {
    pub(super) value: Option<Input>,
    /// Whether it stands in for one that has not arrived.
    pub(super) is_guessed: bool,
    /// What the player saw when they gave it.
    pub(super) stamp: Option<ViewTimestamp>,
    /// If a button in it was pressed, the tick of that. On the server it may be an earlier one.
    pub(super) pressed_on: Option<Tick>,
}

impl<T: Networked> Cx<'_, T> {
    /// The newest input of the entity's owner. A part or a library's entity gets the trait object that it
    /// has [asked for](crate::net_part).
    pub fn input(&self) -> Option<&<T::Scope as KnowsInput>::Seen>
    where
        T::Scope: KnowsInput,
    {
        self.input_of(self.owner()?)
    }

    /// Whether the owner's input for this tick had not arrived, so that the server is repeating the
    /// last one. After a quarter of a second of that, the input is its default.
    pub fn is_input_guessed(&self) -> bool {
        let input = self.owner().and_then(|it| self.peer_state::<PeerInput>(it));
        input.is_some_and(|input| input.is_guessed)
    }

    /// A peer's newest input that is due: the one for this tick. `None` until it has sent one.
    /// A client knows its own, and the `shared` fields of those whom it predicts.
    pub fn input_of(&self, peer: PeerId) -> Option<&<T::Scope as KnowsInput>::Seen>
    where
        T::Scope: KnowsInput,
    {
        let input = self.world.peer_state::<PeerInput>(peer)?.value.as_ref()?;
        let is_shown = self.world.panics.blame.shows_input_of(peer);
        let input = if is_shown {
            input
        } else {
            &self.world.code.neutral
        };
        Some(T::Scope::input(self, &**input))
    }
}

/// Makes `words` the input that the game reads for `peer`.
pub(super) fn present(world: &mut World, peer: PeerId, words: &[u32]) -> Result<(), Malformed> {
    let registry = world.registry.clone();
    let words = Unpacker::new(words, input_rules(&registry)).checking(Some(&registry.sites));
    let unpack = world.code.unpack_input;
    match world.peer_state_mut::<PeerInput>(peer) {
        Some(input) => unpack(&mut input.value, words),
        None => Ok(()),
    }
}
