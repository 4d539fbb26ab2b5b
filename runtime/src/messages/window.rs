//! Flow control: bounds the bytes of messages that are under way over one connection.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use super::{Message, MessageKind, SendError, To};

/// What a message counts for beyond its bytes, so that empty ones are bounded too.
const OVERHEAD: usize = 64;

/// The most reliable and bulk bytes that may be on their way over one connection.
pub(super) const RELIABLE_WINDOW: usize = 17 << 20;

/// The most unreliable bytes that may wait for one connection.
const UNRELIABLE_WINDOW: usize = 1 << 20;

/// Counts the bytes of the messages that are under way.
#[derive(Clone, Debug, Default)]
pub(super) struct Window(Arc<AtomicUsize>);

/// A message's share of a [`Window`], which it gives back when dropped.
#[derive(Debug)]
pub(super) struct Charge(Window, usize);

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
    pub(super) fn charge(&self, message: &Message) -> Result<Arc<Charge>, SendError> {
        let (window, limit) = match message.kind {
            MessageKind::Unreliable | MessageKind::Sequenced => {
                (&self.unreliable, UNRELIABLE_WINDOW)
            }
            _ => (&self.reliable, RELIABLE_WINDOW),
        };
        let charge = window.charge(message.bytes.len(), limit);
        charge.map(Arc::new).ok_or(SendError::Busy)
    }
}

/// A message on its way over one connection. The server's is addressed to one peer.
#[derive(Clone, Debug)]
pub(crate) struct QueuedMessage {
    pub(crate) message: Message,
    pub(crate) to: To,
    pub(super) charge: Arc<Charge>,
}
