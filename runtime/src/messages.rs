//! Bytes that a game sends apart from its entities: unreliable, reliable and bulk messages.

mod message;
mod receiver;
mod relayed;
mod routing;
mod sender;
mod window;

pub use self::message::{DecodeError, Message, MessageKind, Progress, SendError, To, Transfer};
#[cfg(quic)]
pub(crate) use self::receiver::UnfinishedMessages;
pub(crate) use self::{
    receiver::MessageReceiver,
    relayed::Relayed,
    sender::{MessageLane, MessageSender},
    window::{QueuedMessage, Windows},
};
use crate::world::Queue;

/// The most bytes of messages that are kept from earlier updates, for a game that never asks.
const MAX_UNREAD_BYTES: usize = 64 << 20;

/// A world's messages, on their way in and out.
#[derive(Default)]
pub(crate) struct Messages {
    /// Those that the main loop has yet to take.
    inbox: Vec<Message>,
    /// Those to send that have no place among the calls.
    pub(crate) post: Vec<QueuedMessage>,
    /// On a client, while it is joined or resuming: what it has under way.
    pub(crate) uplink: Option<Windows>,
}

impl Messages {
    /// Forgets the oldest of those that have gone unread for long.
    pub(crate) fn trim(&mut self) {
        self.inbox.trim();
        let mut bytes = 0;
        let too_old = self.inbox.iter().rposition(|message| {
            bytes += message.bytes.len();
            bytes > MAX_UNREAD_BYTES
        });
        self.inbox.drain(..too_old.map_or(0, |index| index + 1));
    }
}
