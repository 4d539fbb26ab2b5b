//! Takes a message from the game to the queues of its recipients, and from those to the game.

use std::sync::Arc;

use serde::Serialize;

use super::{
    Message, MessageKind, Messages, QueuedMessage, SendError, To, Windows, message::value_limits,
};
use crate::{
    protocol::PeerId,
    wire::{Violation, to_bytes},
    world::{Cx, Game, Hook, Outgoing, Session, World},
};

impl<T> Cx<'_, T> {
    /// Sends bytes. The game's `#[on(message)]` hook gets them or, where it has none,
    /// [`Session::messages`](crate::Session::messages) does.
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
        self.world.send(to, kind, bytes.into())
    }

    /// [Sends](Self::send) a serde value, for [`Message::decode`].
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
        self.world.send_value(to, kind, value)
    }
}

impl World {
    fn send_value(
        &mut self,
        to: To,
        kind: MessageKind,
        value: &impl Serialize,
    ) -> Result<(), SendError> {
        let limit = kind.max_bytes();
        match to_bytes(value, value_limits(limit)) {
            Ok(bytes) => self.send(to, kind, bytes),
            Err(Violation::TooLarge { bytes }) => Err(SendError::TooLarge { bytes, limit }),
            Err(other) => Err(SendError::Unserializable(other.to_string())),
        }
    }

    pub(crate) fn send(
        &mut self,
        to: To,
        kind: MessageKind,
        bytes: Vec<u8>,
    ) -> Result<(), SendError> {
        if bytes.len() > kind.max_bytes() {
            let (bytes, limit) = (bytes.len(), kind.max_bytes());
            return Err(SendError::TooLarge { bytes, limit });
        }
        if self.handlers.are_muted() {
            return Ok(());
        }
        let message = Message {
            sender: self.local_peer,
            kind,
            bytes: Arc::new(bytes),
        };
        let queued = |to, windows: &Windows| {
            Ok(QueuedMessage {
                charge: windows.charge(&message)?,
                message: message.clone(),
                to,
            })
        };
        let is_absent = match to {
            To::Server => self.is_server(),
            To::Peer(peer) => !self.peers.contains_key(&peer),
            To::All => false,
        };
        let messages = match &self.state::<Messages>().uplink {
            None if !self.is_server() => return Err(SendError::NotConnected),
            _ if is_absent => return Err(SendError::NoRecipient),
            Some(windows) => vec![queued(to, windows)?],
            None => (self.recipients(to, None).into_iter())
                .filter_map(|peer| Some(queued(To::Peer(peer), self.peer_state_mut(peer)?)))
                .collect::<Result<_, _>>()?,
        };
        for queued in messages {
            match kind {
                MessageKind::Bulk => self.outbox.push(Outgoing::other(queued)),
                _ => self.state_mut::<Messages>().post.push(queued),
            }
        }
        Ok(())
    }

    /// Passes a client's message on. It counts against its sender until all of it has gone.
    pub(crate) fn relay(&mut self, mut queued: QueuedMessage) {
        for peer in self.recipients(queued.to, queued.message.sender) {
            queued.to = To::Peer(peer);
            // It has no place among the server's calls, which must not wait for it.
            self.state_mut::<Messages>().post.push(queued.clone());
        }
    }

    /// Hands a message to the game.
    pub(crate) fn deliver(&mut self, message: Message) {
        self.show_tap(&message);
        let game = self.code.vtable(0);
        if game.has_hook(Hook::Message, self.is_server()) {
            self.on_behalf_of(message.sender, |world| {
                world.run_hooks_of_all(Hook::Message, &message)
            });
        } else {
            self.state_mut::<Messages>().inbox.push(message);
        }
    }

    fn recipients(&self, to: To, sender: Option<PeerId>) -> Vec<PeerId> {
        let (range, except) = match to {
            To::Peer(peer) => (peer..=peer, None),
            _ => (PeerId(0)..=PeerId(u32::MAX), sender),
        };
        let peers = self.peers.range(range).map(|(&peer, _)| peer);
        peers.filter(|&peer| Some(peer) != except).collect()
    }
}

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
        let inboxes = self.driver.worlds_mut().map(|world| world.map(take));
        inboxes.into_iter().flatten().flatten()
    }
}
