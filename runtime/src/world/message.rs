//! Bytes that a game sends apart from its entities.

use std::{
    fmt,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use serde::{Serialize, de::DeserializeOwned};
use thiserror::Error;

use super::{Cx, Hook, Outgoing, World};
use crate::{
    protocol::PeerId,
    wire::{
        Rules, ValueLimits, Violation,
        codec::{from_bytes, to_bytes},
    },
};

/// What a message counts for beyond its bytes, so that empty ones are bounded too.
const OVERHEAD: usize = 64;
/// The most reliable and bulk bytes that may be on their way over one connection.
pub(crate) const RELIABLE_WINDOW: usize = 17 << 20;
/// The most unreliable bytes that may wait for one connection.
const UNRELIABLE_WINDOW: usize = 1 << 20;
/// The most memory that a decoded message may take, as a size limit that the wire layer multiplies.
const DECODED_BYTES: usize = 1 << 20;

/// Who a message is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum To {
    /// The server's world.
    Server,
    /// One player. A client's message goes through the server.
    Peer(PeerId),
    /// Every player but the sender.
    All,
}

/// How a message travels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MessageKind {
    /// Up to 512 KiB, whole or not at all, in any order. Each kilobyte is a datagram that may be lost.
    Unreliable,
    /// Up to 512 KiB, once, and in order with the sender's other reliable messages.
    Reliable,
    /// Up to 16 MiB, once, and in its place among the calls of the `Reliable` channel. Those made
    /// after it wait for it. State, spawns and other channels do not, and nor does anything of the
    /// server's wait for a message from one player to another.
    Bulk,
}

impl MessageKind {
    /// The longest message of this kind.
    pub const fn max_bytes(self) -> usize {
        match self {
            Self::Unreliable | Self::Reliable => 512 << 10,
            Self::Bulk => 16 << 20,
        }
    }
}

/// A message that has arrived. A clone shares its bytes.
#[derive(Clone, PartialEq, Eq)]
pub struct Message {
    pub(crate) sender: Option<PeerId>,
    pub(crate) kind: MessageKind,
    pub(crate) bytes: Arc<Vec<u8>>,
}

impl Message {
    /// The player who sent it, as their connection says. `None` if the server did.
    pub fn sender(&self) -> Option<PeerId> {
        self.sender
    }

    /// How it travelled.
    pub fn kind(&self) -> MessageKind {
        self.kind
    }

    /// Its contents.
    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The value that [`Cx::send_value`] sent. It is safe on bytes from anyone.
    ///
    /// # Errors
    ///
    /// If the bytes are not a `V`, or it would be nested over 64 deep or take over 256 MiB.
    pub fn decode<V: DeserializeOwned>(&self) -> Result<V, DecodeError> {
        let limits = value_limits(DECODED_BYTES);
        let decoded = from_bytes(
            &self.bytes,
            Rules {
                limits,
                finite: false,
            },
        );
        decoded.map(|(value, _)| value).map_err(DecodeError)
    }
}

impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Message")
            .field("sender", &self.sender)
            .field("kind", &self.kind)
            .field("len", &self.bytes.len())
            .finish()
    }
}

fn value_limits(bytes: usize) -> ValueLimits {
    ValueLimits { bytes, depth: 64 }
}

/// Why [`Message::decode`] gave no value.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[error("the message is not a value of that type: {0}")]
pub struct DecodeError(Violation);

/// Why nothing of a message was sent.
#[derive(Clone, Debug, PartialEq, Eq, Error)]
#[non_exhaustive]
pub enum SendError {
    /// It is longer than [`MessageKind::max_bytes`].
    #[error("the message is {bytes} bytes, over the limit of {limit}")]
    TooLarge {
        /// Its size.
        bytes: usize,
        /// The most that its kind allows.
        limit: usize,
    },
    /// Too much is already on its way over a connection that it needs: 17 MiB of reliable and bulk
    /// messages, or 1 MiB of unreliable ones. Try again after a later update.
    #[error("too much is waiting to be sent; try again later")]
    Busy,
    /// The peer is not on the roster, or the server addressed itself.
    #[error("there is no such recipient")]
    NoRecipient,
    /// This client has not joined, or has left.
    #[error("the session is not connected")]
    NotConnected,
    /// Serializing the value failed.
    #[error("the value could not be serialized: {0}")]
    Unserializable(String),
}

/// Counts the bytes of the messages that are under way.
#[derive(Clone, Debug, Default)]
pub(crate) struct Window(Arc<AtomicUsize>);

/// A message's share of a [`Window`], which it gives back when dropped.
#[derive(Debug)]
pub(crate) struct Charge(Window, usize);

impl Window {
    pub(crate) fn cost(bytes: usize) -> usize {
        bytes + OVERHEAD
    }

    pub(crate) fn used(&self) -> usize {
        self.0.load(Relaxed)
    }

    /// Takes room for a message, if that leaves at most `limit` in use.
    pub(crate) fn charge(&self, bytes: usize, limit: usize) -> Option<Charge> {
        let cost = Self::cost(bytes);
        (self.used() + cost <= limit).then(|| {
            self.0.fetch_add(cost, Relaxed);
            Charge(self.clone(), cost)
        })
    }
}

impl Charge {
    /// Gives back up to `bytes` of it, and returns the rest of `bytes`.
    pub(crate) fn release(&mut self, bytes: usize) -> usize {
        let released = bytes.min(self.1);
        self.0.0.fetch_sub(released, Relaxed);
        self.1 -= released;
        bytes - released
    }

    pub(crate) fn is_spent(&self) -> bool {
        self.1 == 0
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.release(usize::MAX);
    }
}

/// What this world has under way over one connection.
#[derive(Debug, Default)]
pub(crate) struct Windows {
    reliable: Window,
    unreliable: Window,
}

impl Windows {
    fn charge(&self, message: &Message) -> Result<Arc<Charge>, SendError> {
        let charge = match message.kind {
            MessageKind::Unreliable => self
                .unreliable
                .charge(message.bytes.len(), UNRELIABLE_WINDOW),
            _ => self.reliable.charge(message.bytes.len(), RELIABLE_WINDOW),
        };
        charge.map(Arc::new).ok_or(SendError::Busy)
    }
}

/// A message on its way over one connection. The server's is addressed to one peer.
#[derive(Clone, Debug)]
pub(crate) struct QueuedMessage {
    pub(crate) message: Message,
    pub(crate) to: To,
    pub(crate) charge: Arc<Charge>,
}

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
    pub(crate) fn send_value(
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
        if self.stepping.is_replaying {
            return Ok(());
        }
        let message = Message {
            sender: self.local_peer,
            kind,
            bytes: Arc::new(bytes),
        };
        let queued = |to, windows: &Windows| {
            let (message, charge) = (message.clone(), windows.charge(&message)?);
            Ok(QueuedMessage {
                message,
                to,
                charge,
            })
        };
        let is_absent = match to {
            To::Server => self.is_server,
            To::Peer(peer) => !self.peers.contains_key(&peer),
            To::All => false,
        };
        let messages = match &self.uplink {
            None if !self.is_server => return Err(SendError::NotConnected),
            _ if is_absent => return Err(SendError::NoRecipient),
            Some(windows) => vec![queued(to, windows)?],
            None => (self.recipients(to, None))
                .map(|peer| queued(To::Peer(peer), &self.peers[&peer].windows))
                .collect::<Result<_, _>>()?,
        };
        messages
            .into_iter()
            .for_each(|queued| self.dispatch(queued));
        Ok(())
    }

    /// Passes a client's message on. It counts against its sender until all of it has gone.
    pub(crate) fn relay(
        &mut self,
        QueuedMessage {
            message,
            to,
            charge,
        }: QueuedMessage,
    ) {
        for peer in self.recipients(to, message.sender).collect::<Vec<_>>() {
            let (message, to, charge) = (message.clone(), To::Peer(peer), charge.clone());
            // It has no place among the server's calls, which must not wait for it.
            self.post.push(QueuedMessage {
                message,
                to,
                charge,
            });
        }
    }

    /// Hands a message to the game.
    pub(crate) fn deliver(&mut self, message: Message) {
        let game = self.code.vtable(0);
        if game.has_hook(Hook::Message, self.is_server) {
            self.on_behalf_of(message.sender, |world| {
                world.run_hooks_of_all(Hook::Message, &message)
            });
        } else {
            self.mailbox.messages.push(message);
        }
    }

    fn recipients(&self, to: To, sender: Option<PeerId>) -> impl Iterator<Item = PeerId> {
        let (range, except) = match to {
            To::Peer(peer) => (peer..=peer, None),
            _ => (PeerId(0)..=PeerId(u32::MAX), sender),
        };
        let peers = self.peers.range(range).map(|(&peer, _)| peer);
        peers.filter(move |&peer| Some(peer) != except)
    }

    fn dispatch(&mut self, queued: QueuedMessage) {
        match queued.message.kind {
            MessageKind::Bulk => self.outbox.push(Outgoing::Bulk(queued)),
            _ => self.post.push(queued),
        }
    }
}
