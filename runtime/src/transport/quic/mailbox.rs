//! The queues between the game's thread and one connection's tasks.

use std::{
    collections::BTreeMap,
    mem,
    pin::pin,
    sync::{
        Arc, Mutex, OnceLock,
        atomic::{AtomicUsize, Ordering},
    },
    time::Instant,
};

use bytes::Bytes;
use tokio::sync::{Notify, OwnedSemaphorePermit, mpsc};

use super::{framing, shortcuts::Shortcuts, worker::Shared};
use crate::transport::{
    ConnectionId, Incoming, MAX_DISCONNECT_BYTES, STREAM_WINDOW, TransportKind, inbox::Inbox, lock,
};

/// Reading from streams pauses while this many bytes of messages wait to be polled.
const MAX_UNREAD_BYTES: usize = STREAM_WINDOW;

/// What a waiting message counts for beyond its bytes, so that empty ones are bounded too.
const MESSAGE_OVERHEAD: usize = 64;

pub(super) type Commands = mpsc::UnboundedReceiver<Command>;

pub(super) enum Command {
    Send(Batch),
    Close(Vec<u8>),
}

/// What one flush sends.
#[derive(Default)]
pub(super) struct Batch {
    pub(super) datagrams: Vec<Bytes>,
    /// The framed messages of each stream, and how many there are in all.
    pub(super) streams: BTreeMap<u8, Vec<u8>>,
    pub(super) messages: u64,
}

/// The part of a connection that both threads hold.
pub(super) struct Mailbox {
    pub(super) id: ConnectionId,
    created: Instant,
    inbound: Mutex<Inbound>,
    emptied: Notify,
    announce: mpsc::UnboundedSender<Arc<Self>>,
    commands: mpsc::UnboundedSender<Command>,
    /// The bytes of framed messages that the connection's task has not passed on.
    backlog: AtomicUsize,
    /// The bytes of messages that a tunnel has yet to deliver.
    pub(super) tunnelled: AtomicUsize,
    pub(super) kind: OnceLock<TransportKind>,
    /// If it may become a direct link: where those are kept, and the number of the member at its other end.
    pub(super) shortcut: OnceLock<(Arc<Shortcuts>, u32)>,
}

#[derive(Default)]
struct Inbound {
    inbox: Inbox,
    unread_bytes: usize,
    /// Whether the last event has been given, or the session wants no more.
    sealed: bool,
    /// A new connection keeps its place among the handshakes until the session has polled it.
    handshake: Option<OwnedSemaphorePermit>,
}

impl Mailbox {
    pub(super) fn new(id: ConnectionId, shared: &Shared) -> (Arc<Self>, Commands) {
        let (commands, receiver) = mpsc::unbounded_channel();
        let mailbox = Self {
            id,
            created: Instant::now(),
            inbound: Mutex::default(),
            emptied: Notify::new(),
            announce: shared.announce.clone(),
            commands,
            backlog: AtomicUsize::new(0),
            tunnelled: AtomicUsize::new(0),
            kind: OnceLock::new(),
            shortcut: OnceLock::new(),
        };
        (Arc::new(mailbox), receiver)
    }

    pub(super) fn hold_until_polled(&self, handshake: OwnedSemaphorePermit) {
        lock(&self.inbound).handshake = Some(handshake);
    }

    pub(super) fn push_datagram(self: &Arc<Self>, bytes: Vec<u8>) {
        self.fill(|inbound| inbound.inbox.push_datagram(self.created.elapsed(), bytes));
    }

    pub(super) fn push(self: &Arc<Self>, event: Incoming) {
        self.fill(|inbound| {
            match &event {
                Incoming::Message { bytes, .. } => {
                    inbound.unread_bytes += bytes.len() + MESSAGE_OVERHEAD
                }
                Incoming::Closed(_) => inbound.sealed = true,
                _ => {}
            }
            inbound.inbox.push(event);
        });
    }

    pub(super) fn is_direct(&self) -> bool {
        self.shortcut
            .get()
            .is_some_and(|(shortcuts, number)| shortcuts.route(*number).is_some())
    }

    pub(super) fn has_room(&self) -> bool {
        lock(&self.inbound).unread_bytes < MAX_UNREAD_BYTES
    }

    /// Completes when there is room for more messages.
    pub(super) async fn room(&self) {
        loop {
            // It is made before the check, so that a poll between the two is not missed.
            let emptied = pin!(self.emptied.notified());
            if self.has_room() {
                return;
            }
            emptied.await;
        }
    }

    /// Notes that this much of the backlog has been passed on.
    pub(super) fn written(&self, bytes: usize) {
        self.backlog.fetch_sub(bytes, Ordering::Relaxed);
    }

    pub(super) fn take_events(&self, mut take: impl FnMut(Incoming)) {
        let mut inbound = lock(&self.inbound);
        let now = self.created.elapsed();
        while let Some(event) = inbound.inbox.pop(now) {
            take(event);
        }
        inbound.handshake = None;
        if mem::take(&mut inbound.unread_bytes) >= MAX_UNREAD_BYTES {
            self.emptied.notify_waiters();
        }
    }

    /// Ends the connection, after all that has been flushed.
    pub(super) fn close(&self, disconnect: Vec<u8>) {
        let _ = self.commands.send(Command::Close(disconnect));
    }

    /// Discards the waiting events and all later ones.
    pub(super) fn seal(&self) {
        *lock(&self.inbound) = Inbound {
            sealed: true,
            ..Inbound::default()
        };
        self.emptied.notify_waiters();
    }

    /// Whether the connection is over, as far as the session goes.
    pub(super) fn is_sealed(&self) -> bool {
        lock(&self.inbound).sealed
    }

    fn fill(self: &Arc<Self>, add: impl FnOnce(&mut Inbound)) {
        let mut inbound = lock(&self.inbound);
        if inbound.sealed {
            return;
        }
        if inbound.inbox.is_empty() {
            let _ = self.announce.send(self.clone());
        }
        add(&mut inbound);
    }
}

/// The game thread's side of a connection. Once the connection is gone its commands go nowhere.
pub(super) struct Outbox {
    mailbox: Arc<Mailbox>,
    batch: Batch,
    has_sent_datagram: bool,
}

impl Outbox {
    pub(super) fn new(mailbox: Arc<Mailbox>) -> Self {
        Self {
            mailbox,
            batch: Batch::default(),
            has_sent_datagram: false,
        }
    }

    pub(super) fn push_datagram(&mut self, bytes: &[u8]) {
        // A session sends none until the player is admitted, so one who is refused learns no address.
        if !mem::replace(&mut self.has_sent_datagram, true)
            && let Some((shortcuts, number)) = self.mailbox.shortcut.get()
        {
            shortcuts.allow(*number, &self.mailbox);
        }
        self.batch.datagrams.push(Bytes::copy_from_slice(bytes));
    }

    pub(super) fn push_message(&mut self, stream: u8, bytes: &[u8]) {
        let framed = self.batch.streams.entry(stream).or_default();
        let before = framed.len();
        framing::write_message(framed, bytes);
        let added = framed.len() - before;
        self.mailbox.backlog.fetch_add(added, Ordering::Relaxed);
        self.batch.messages += 1;
    }

    pub(super) fn backlog(&self) -> usize {
        self.mailbox.backlog.load(Ordering::Relaxed)
            + self.mailbox.tunnelled.load(Ordering::Relaxed)
    }

    pub(super) fn kind(&self) -> TransportKind {
        if self.mailbox.is_direct() {
            return TransportKind::Direct;
        }
        self.mailbox
            .kind
            .get()
            .copied()
            .unwrap_or(TransportKind::Quic)
    }

    pub(super) fn has_batch(&self) -> bool {
        self.batch.messages > 0 || !self.batch.datagrams.is_empty()
    }

    pub(super) fn flush(&mut self) {
        if self.has_batch() {
            let batch = mem::take(&mut self.batch);
            let _ = self.mailbox.commands.send(Command::Send(batch));
        }
    }

    pub(super) fn close(mut self, disconnect: &[u8]) {
        self.flush();
        self.mailbox.seal();
        let disconnect = disconnect[..disconnect.len().min(MAX_DISCONNECT_BYTES)].to_vec();
        self.mailbox.close(disconnect);
    }
}
