//! A message as the game sees it.

use std::{fmt, sync::Arc};

use serde::de::DeserializeOwned;
use thiserror::Error;

use crate::{
    protocol::PeerId,
    wire::{Rules, ValueLimits, Violation, codec::from_bytes},
};

/// The most memory that a decoded message may take, as a size limit that the wire layer multiplies.
const DECODED_BYTES: usize = 1 << 20;

/// Who a message is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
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
    /// Like `Unreliable`, but one that a later such message of its sender has overtaken is dropped.
    Sequenced,
}

impl MessageKind {
    /// The longest message of this kind.
    pub const fn max_bytes(self) -> usize {
        match self {
            Self::Unreliable | Self::Sequenced | Self::Reliable => 512 << 10,
            Self::Bulk => 16 << 20,
        }
    }

    pub(crate) fn is_reliable(self) -> bool {
        matches!(self, Self::Reliable | Self::Bulk)
    }
}

/// A message that has arrived. A clone shares its bytes.
///
/// ```
/// # use tickwire::{Bare, prelude::*, testing::Sim};
/// # let mut sim = Sim::new(Bare, 1, Link::perfect());
/// sim.clients[0].send_value(To::Server, MessageKind::Reliable, &(3_u8, "gg")).unwrap();
/// sim.run(std::time::Duration::from_secs(1));
/// let message = sim.server.messages().next().unwrap();
/// assert_eq!(message.decode(), Ok((3_u8, "gg".to_owned())));
/// ```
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

    /// The value that [`Cx::send_value`](crate::Cx::send_value) sent. It is safe on bytes from anyone.
    ///
    /// # Errors
    ///
    /// If the bytes are not a `V`, or it would be nested over 64 deep or take over 256 MiB.
    pub fn decode<V: DeserializeOwned>(&self) -> Result<V, DecodeError> {
        let (limits, finite) = (value_limits(DECODED_BYTES), false);
        let decoded = from_bytes(&self.bytes, Rules { limits, finite });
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

pub(super) fn value_limits(bytes: usize) -> ValueLimits {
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

/// How far something has got.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// How much is done.
    pub done: usize,
    /// How much there is.
    pub total: usize,
}

impl Progress {
    /// From 0 to 1.
    pub fn fraction(self) -> f32 {
        if self.done >= self.total {
            1.0
        } else {
            self.done as f32 / self.total as f32
        }
    }
}

/// A reliable or bulk message on its way over one connection.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Transfer {
    /// The player who sent it. `None` if the server did.
    pub sender: Option<PeerId>,
    /// Who it is for.
    pub to: To,
    /// Whether this end of the connection is receiving it.
    pub is_incoming: bool,
    /// In bytes. A sender's count runs up to about half a megabyte ahead of the receiver's.
    pub progress: Progress,
}
