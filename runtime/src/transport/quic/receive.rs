//! Reads a connection into its mailbox, and works out why it ended.

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex},
};

use quinn::{Connection, ConnectionError, ReadExactError, ReadToEndError, RecvStream};
use tokio::{
    sync::watch,
    task::JoinSet,
    time::{Instant, sleep_until},
};

use super::{
    framing::{self, Deframer},
    mailbox::Mailbox,
};
use crate::transport::{
    CloseReason, DISCONNECT_GRACE, DisconnectMessage, Incoming, MAX_DISCONNECT_BYTES,
    TransportLimits, check_datagram, lock,
};

/// The most that is read from a stream between two checks for room.
const CHUNK_BYTES: usize = 16 * 1024;

/// Runs until the other side has nothing more to say.
pub(super) async fn receive(
    connection: Connection,
    mailbox: Arc<Mailbox>,
    limits: TransportLimits,
) -> CloseReason {
    let receiver = Receiver {
        connection,
        mailbox,
        limits,
        streams: Mutex::default(),
        delivered: watch::Sender::new(0),
    };
    let outcome = Arc::new(receiver).run().await;
    outcome.unwrap_or_else(CloseReason::Violation)
}

/// Errors in here are violations. A stream that the connection's end cuts short is not one.
struct Receiver {
    connection: Connection,
    mailbox: Arc<Mailbox>,
    limits: TransportLimits,
    /// The stream numbers that have been opened.
    streams: Mutex<BTreeSet<u8>>,
    /// How many messages have reached the mailbox.
    delivered: watch::Sender<u64>,
}

impl Receiver {
    async fn run(self: Arc<Self>) -> Result<CloseReason, String> {
        let mut readers = JoinSet::new();
        let mut disconnect: Option<(DisconnectMessage, Instant)> = None;
        // quinn hands over what it has buffered before it reports that the connection has ended.
        readers.spawn(self.clone().read_datagrams());
        let mut more_streams = true;
        while more_streams || !readers.is_empty() {
            tokio::select! {
                biased;
                Some(read) = readers.join_next() => {
                    let read: Result<Option<DisconnectMessage>, String> = read.unwrap_or(Ok(None));
                    let arrived = read?.map(|it| (it, Instant::now() + DISCONNECT_GRACE));
                    // Later copies must not put off the first one's deadline.
                    disconnect = disconnect.or(arrived);
                }
                stream = self.connection.accept_uni(), if more_streams => match stream {
                    Ok(stream) => drop(readers.spawn(self.clone().read_stream(stream))),
                    Err(_) => more_streams = false,
                },
                () = self.due(disconnect.as_ref()) => break,
            }
        }
        Ok(match disconnect {
            Some((disconnect, _)) => CloseReason::Disconnect(disconnect.bytes),
            None => close_reason(self.connection.closed().await),
        })
    }

    /// Completes once a disconnect message has all that was sent before it, or is past its deadline.
    async fn due(&self, disconnect: Option<&(DisconnectMessage, Instant)>) {
        let Some((disconnect, deadline)) = disconnect else {
            return std::future::pending().await;
        };
        let mut delivered = self.delivered.subscribe();
        tokio::select! {
            _ = delivered.wait_for(|&count| count >= disconnect.messages) => {}
            () = sleep_until(*deadline) => {}
        }
    }

    async fn read_datagrams(self: Arc<Self>) -> Result<Option<DisconnectMessage>, String> {
        while let Ok(bytes) = self.connection.read_datagram().await {
            check_datagram(bytes.len())?;
            self.mailbox.push_datagram(bytes.to_vec());
        }
        Ok(None)
    }

    async fn read_stream(
        self: Arc<Self>,
        mut stream: RecvStream,
    ) -> Result<Option<DisconnectMessage>, String> {
        match read_header_byte(&mut stream).await? {
            Some(framing::MESSAGES) => self.read_messages(stream).await.map(|()| None),
            Some(framing::DISCONNECT) => read_disconnect(stream).await,
            Some(kind) => Err(format!("a stream is of the unknown kind {kind}")),
            None => Ok(None),
        }
    }

    async fn read_messages(&self, mut stream: RecvStream) -> Result<(), String> {
        let Some(number) = read_header_byte(&mut stream).await? else {
            return Ok(());
        };
        self.limits.check_stream(number)?;
        if !lock(&self.streams).insert(number) {
            return Err(format!("stream {number} was opened twice"));
        }
        let mut deframer = Deframer::default();
        loop {
            // What is left of an ended connection is at most a window, so it need not wait.
            tokio::select! {
                biased;
                () = self.mailbox.room() => {}
                _ = self.connection.closed() => {}
            }
            let Ok(Some(chunk)) = stream.read_chunk(CHUNK_BYTES, true).await else {
                return Ok(());
            };
            let mut input = &chunk.bytes[..];
            while let Some(bytes) = deframer.next(&mut input, self.limits)? {
                self.mailbox.push(Incoming::Message {
                    stream: number,
                    bytes,
                });
                self.delivered.send_modify(|count| *count += 1);
            }
        }
    }
}

async fn read_header_byte(stream: &mut RecvStream) -> Result<Option<u8>, String> {
    let mut byte = [0];
    match stream.read_exact(&mut byte).await {
        Ok(()) => Ok(Some(byte[0])),
        Err(ReadExactError::FinishedEarly(_)) => Err("a stream ended inside its header".into()),
        Err(ReadExactError::ReadError(_)) => Ok(None),
    }
}

async fn read_disconnect(mut stream: RecvStream) -> Result<Option<DisconnectMessage>, String> {
    let most = size_of::<u64>() + MAX_DISCONNECT_BYTES;
    match stream.read_to_end(most).await {
        Ok(body) => DisconnectMessage::decode(&body)
            .map(Some)
            .ok_or_else(|| "a disconnect message is cut short".into()),
        Err(ReadToEndError::TooLong) => Err(format!(
            "a disconnect message is past the limit of {MAX_DISCONNECT_BYTES} bytes"
        )),
        Err(ReadToEndError::Read(_)) => Ok(None),
    }
}

fn close_reason(error: ConnectionError) -> CloseReason {
    match error {
        ConnectionError::ApplicationClosed(close) => {
            let reason = &close.reason[..close.reason.len().min(MAX_DISCONNECT_BYTES)];
            match close.error_code {
                framing::CLOSE_DISCONNECT => CloseReason::Disconnect(reason.to_vec()),
                framing::CLOSE_VIOLATION => CloseReason::Lost(format!(
                    "the other side ended the connection: {}",
                    String::from_utf8_lossy(reason).replace(char::is_control, " ")
                )),
                _ => CloseReason::Lost("the other side ended the connection".into()),
            }
        }
        error => CloseReason::Lost(error.to_string()),
    }
}
