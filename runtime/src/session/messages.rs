//! A session's messages, and the progress of what takes long.

use serde::Serialize;

use super::Session;
use crate::{
    messages::{Message, MessageKind, Messages, Progress, SendError, To, Transfer},
    world::{Game, World},
};

impl<G: Game> Session<G> {
    /// Sends bytes from the local world. See [`Cx::send`](crate::Cx::send).
    ///
    /// # Errors
    ///
    /// If they are too many, if too much is under way, or if there is nobody to send them to.
    pub fn send(
        &mut self,
        to: To,
        kind: MessageKind,
        bytes: impl Into<Vec<u8>>,
    ) -> Result<(), SendError> {
        self.world_mut().send(to, kind, bytes.into())
    }

    /// Sends a serde value from the local world, for [`Message::decode`].
    ///
    /// # Errors
    ///
    /// As for bytes, or if the value cannot be serialized.
    pub fn send_value(
        &mut self,
        to: To,
        kind: MessageKind,
        value: &impl Serialize,
    ) -> Result<(), SendError> {
        self.world_mut().send_value(to, kind, value)
    }

    /// Takes the messages that have come for a world with no `message` hook. A host's are those
    /// for the server, and then those for its player.
    pub fn messages(&mut self) -> impl Iterator<Item = Message> + use<G> {
        let take = |world: &mut World| std::mem::take(&mut world.state_mut::<Messages>().inbox);
        let server = self.server.as_mut().map(|server| take(&mut server.world));
        let player = self.client.as_mut().map(|client| take(&mut client.world));
        server.into_iter().chain(player).flatten()
    }

    /// The reliable and bulk messages that are waiting to go, or partly here.
    pub fn transfers(&self) -> impl Iterator<Item = Transfer> {
        let server = self.server.iter().flat_map(|server| server.transfers());
        server.chain(self.client.iter().flat_map(|client| client.transfers()))
    }

    /// How many of the world's entities this machine's player has, while it is
    /// [connecting](crate::Status::Connecting) and once the server has said how many there are.
    pub fn loading(&self) -> Option<Progress> {
        self.client.as_ref()?.loading()
    }
}
