//! Runs one open connection: sends what the session queues, and closes it.

use std::{collections::BTreeMap, pin::pin, sync::Arc, time::Duration};

use bytes::Bytes;
use quinn::{Connection, SendStream};
use tokio::{sync::mpsc, task::JoinSet, time::sleep};

use super::{
    config::DISCONNECT_COPIES,
    datagrams::DatagramQueue,
    eager::Eager,
    framing,
    mailbox::{Batch, Command, Commands, Mailbox},
    receive::receive,
    worker::Shared,
};
use crate::transport::{
    CLOSE_LINGER, CloseReason, DisconnectMessage, HANDOVER_LINGER, HANDOVER_SILENCE, Incoming,
};

/// How long a dropped transport waits for its disconnect messages to be confirmed.
pub(super) const DROP_LINGER: Duration = Duration::from_secs(1);

/// How often an unconfirmed disconnect message is sent again. QUIC's own repeats are too slow to
/// count on within [`DROP_LINGER`].
const DISCONNECT_INTERVAL: Duration = Duration::from_millis(100);

/// Returns when the connection is over, which is soon after the stop signal at the latest.
pub(super) async fn run(
    connection: Connection,
    mailbox: Arc<Mailbox>,
    commands: Commands,
    shared: Shared,
) {
    let _counted = shared.census.upgrade();
    mailbox.push(Incoming::Opened);
    let mut receiving = pin!(receive(connection.clone(), mailbox.clone(), shared.limits));
    let mut sending = JoinSet::new();
    let sender = Sender::new(connection.clone(), mailbox.clone());
    sending.spawn(Eager::new(Box::pin(sender.run(commands))));
    let stopping = async {
        shared.stop.wait().await;
        mailbox.close(Vec::new());
        std::future::pending().await
    };
    let (mut sender, disconnect) = tokio::select! {
        biased;
        Some(Ok(closed)) = sending.join_next() => closed,
        close_reason = &mut receiving => {
            match &close_reason {
                CloseReason::Violation(cause) => {
                    connection.close(framing::CLOSE_VIOLATION, cause.as_bytes());
                }
                _ => connection.close(framing::CLOSE_PLAIN, &[]),
            }
            return mailbox.push(Incoming::Closed(close_reason));
        }
        () = stopping => return,
    };

    // QUIC's own close is sent once and discards what is unacknowledged, so it comes last.
    mailbox.seal();
    if shared.liaison.is_handing_over() {
        tokio::select! {
            () = sender.finish_messages() => {}
            () = silence(&connection) => {}
            () = sleep(HANDOVER_LINGER) => {}
        }
    }
    tokio::select! {
        () = sender.finish(disconnect.clone()) => {}
        _ = receiving => {}
        () = sleep(CLOSE_LINGER) => {}
        () = async { shared.stop.wait().await; sleep(DROP_LINGER).await } => {}
    }
    connection.close(framing::CLOSE_DISCONNECT, &disconnect);
}

/// Completes once nothing has come for a while.
async fn silence(connection: &Connection) {
    let mut count = None;
    while count.replace(connection.stats().udp_rx.datagrams) != count {
        sleep(HANDOVER_SILENCE).await;
    }
}

struct Sender {
    connection: Connection,
    mailbox: Arc<Mailbox>,
    datagrams: DatagramQueue,
    /// Each stream has a task, so that one without room holds up no other.
    streams: BTreeMap<u8, mpsc::UnboundedSender<Bytes>>,
    writers: JoinSet<Option<()>>,
    messages: u64,
}

impl Sender {
    fn new(connection: Connection, mailbox: Arc<Mailbox>) -> Self {
        Self {
            connection,
            mailbox,
            datagrams: DatagramQueue::new(),
            streams: BTreeMap::new(),
            writers: JoinSet::new(),
            messages: 0,
        }
    }

    /// Sends each batch, up to the command to close. Gives the disconnect message.
    async fn run(mut self, mut commands: Commands) -> (Self, Vec<u8>) {
        loop {
            tokio::select! {
                biased;
                Some(command) = commands.recv() => match command {
                    Command::Send(batch) => self.send(batch),
                    Command::Close(disconnect) => return (self, disconnect),
                },
                () = self.datagrams.send_rest(&self.connection) => {}
            }
        }
    }

    fn send(&mut self, batch: Batch) {
        self.messages += batch.messages;
        for (number, framed) in batch.streams {
            let stream = self.streams.entry(number).or_insert_with(|| {
                let (stream, queue) = mpsc::unbounded_channel();
                let (connection, mailbox) = (self.connection.clone(), self.mailbox.clone());
                let writer = write_messages(connection, mailbox, number, queue);
                self.writers.spawn(Eager::new(Box::pin(writer)));
                stream
            });
            let _ = stream.send(framed.into());
        }
        self.datagrams.send(&self.connection, batch.datagrams);
    }

    /// Sends the disconnect message, and completes when it and every message are acknowledged.
    async fn finish(&mut self, bytes: Vec<u8>) {
        self.streams.clear();
        let messages = self.messages;
        let disconnect = DisconnectMessage { messages, bytes };
        let mut copies = JoinSet::new();
        for copy in 0..DISCONNECT_COPIES {
            let (connection, delay) = (self.connection.clone(), DISCONNECT_INTERVAL * copy);
            copies.spawn(write_disconnect(connection, disconnect.encode(), delay));
        }
        copies.join_next().await;
        drop(copies);
        self.finish_messages().await;
    }

    /// Completes when every message is acknowledged.
    async fn finish_messages(&mut self) {
        self.streams.clear();
        while self.writers.join_next().await.is_some() {}
    }
}

/// Gives `None` if the connection ends first, as do the other writers.
async fn write_messages(
    connection: Connection,
    mailbox: Arc<Mailbox>,
    number: u8,
    mut queue: mpsc::UnboundedReceiver<Bytes>,
) -> Option<()> {
    let mut stream = connection.open_uni().await.ok()?;
    stream.write_all(&[framing::MESSAGES, number]).await.ok()?;
    while let Some(framed) = queue.recv().await {
        let mut rest = [framed];
        while !rest[0].is_empty() {
            mailbox.written(stream.write_chunks(&mut rest).await.ok()?.bytes);
        }
    }
    finish(stream).await
}

async fn write_disconnect(
    connection: Connection,
    disconnect: Vec<u8>,
    delay: Duration,
) -> Option<()> {
    sleep(delay).await;
    let mut stream = connection.open_uni().await.ok()?;
    stream.set_priority(1).ok()?;
    stream.write_all(&disconnect).await.ok()?;
    finish(stream).await
}

async fn finish(mut stream: SendStream) -> Option<()> {
    stream.finish().ok()?;
    stream.stopped().await.ok().map(drop)
}
