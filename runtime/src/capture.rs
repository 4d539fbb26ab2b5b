//! Records a session's traffic, by standing between it and its transports.

mod blocks;
mod file;
mod format;

use std::{
    collections::BTreeMap,
    io::{self, Write},
    sync::{Arc, Mutex},
    time::Duration,
};

use tickwire_schema::Lock;

pub(crate) use self::blocks::{Blocks, Chain};
pub use self::file::create_recording;
pub(crate) use self::format::Happening;
#[cfg(feature = "cli")]
pub(crate) use self::format::Reader;
use self::format::Record;
#[cfg(feature = "cli")]
pub use self::format::is_capture;
use crate::{
    protocol::{HELLO_HEAD, MAIN_STREAM, PROTOCOL_VERSION, Tag},
    rollback::MATCH_HEAD,
    transport::{CloseReason, ConnectionId, Datagrams, Incoming, Transport, TransportKind, lock},
    world::{Game, Session, Warning},
};

impl<G: Game> Session<G> {
    /// Records the traffic of each connection that opens from now on, for `tickwire inspect`. So
    /// call it before the first update. A host records its server's side.
    ///
    /// The writer is written to and flushed in each update, on the caller's thread. If that fails,
    /// the capture stops with a [`Warning::CaptureFailed`]. An earlier capture ends first.
    ///
    /// A capture holds all that was said, chat and voice included, but no token or resume ticket.
    ///
    /// ```
    /// # use tickwire::{Bare, prelude::*};
    /// # let path = std::env::temp_dir().join(format!("{}.capture", std::process::id()));
    /// let mut net = Session::offline(Bare, Config::default());
    /// let (file, path) = tickwire::create_recording(path)?;
    /// net.capture(file);
    /// net.update();
    /// net.stop_capture()?;
    /// # std::fs::remove_file(path)?;
    /// # Ok::<(), std::io::Error>(())
    /// ```
    pub fn capture(&mut self, writer: impl Write + Send + 'static) {
        let protocol = Lock {
            wire: PROTOCOL_VERSION,
            description: self.world().registry.protocol.description(),
        };
        let recorder = Recorder {
            writer: Box::new(writer),
            preamble: format::preamble(),
            chain: Chain::default(),
            bytes: format::header(&protocol, self.server_world().is_some()),
            connections: BTreeMap::new(),
            opened: 0,
            time: None,
            failure: None,
        };
        if self.features.get::<Shared>().is_none() {
            let shared = self.features.or_default::<Shared>().clone();
            self.driver.wrap_transports(Box::new(move |number, inner| {
                let (shared, now) = (shared.clone(), Duration::ZERO);
                Box::new(Tap {
                    inner,
                    number,
                    shared,
                    now,
                })
            }));
        }
        *lock(self.features.or_default::<Shared>()) = Some(recorder);
    }

    /// Ends the [capture](Self::capture), if there is one, as dropping the session would.
    ///
    /// # Errors
    ///
    /// If its last bytes could not be written.
    pub fn stop_capture(&mut self) -> io::Result<()> {
        let recorder = self.features.get::<Shared>().and_then(|it| lock(it).take());
        recorder.map_or(Ok(()), |mut it| it.finish())
    }

    pub(super) fn check_capture(&mut self) {
        let failed = (self.features.get::<Shared>())
            .and_then(|it| lock(it).take_if(|it| it.failure.is_some()));
        if let Some(cause) = failed.and_then(|it| it.failure.as_ref().map(io::Error::to_string)) {
            self.world_mut().warn(Warning::CaptureFailed { cause });
        }
    }
}

/// The recorder, which the session and its taps all hold.
type Shared = Arc<Mutex<Option<Recorder>>>;

/// Buffers one update's records, and writes them as checksummed blocks.
struct Recorder {
    writer: Box<dyn Write + Send>,
    /// The first flush takes it, so that it is written once.
    preamble: Vec<u8>,
    chain: Chain,
    /// What the writer has yet to be given.
    bytes: Vec<u8>,
    /// The file's number for each open connection of each transport.
    connections: BTreeMap<(usize, ConnectionId), u64>,
    opened: u64,
    /// The session's clock at the latest record, in microseconds.
    time: Option<u64>,
    failure: Option<io::Error>,
}

impl Recorder {
    /// The file's number for a connection, or `None` if it opened before the capture began.
    fn number(&mut self, key: (usize, ConnectionId), what: Happening) -> Option<u64> {
        match what {
            Happening::Opened => {
                self.opened += 1;
                self.connections.insert(key, self.opened);
                Some(self.opened)
            }
            Happening::Closed => self.connections.remove(&key),
            _ => self.connections.get(&key).copied(),
        }
    }

    fn flush(&mut self) {
        if self.failure.is_none() && !self.bytes.is_empty() {
            let mut out = std::mem::take(&mut self.preamble);
            self.chain.write(&self.bytes, &mut out);
            let written = self.writer.write_all(&out);
            self.failure = written.and_then(|()| self.writer.flush()).err();
        }
        self.bytes.clear();
    }

    /// Writes the end, once.
    fn finish(&mut self) -> io::Result<()> {
        self.bytes.push(format::END);
        self.flush();
        self.writer = Box::new(io::sink());
        self.failure.take().map_or(Ok(()), Err)
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        if let Err(error) = self.finish() {
            tracing::warn!("the capture is incomplete: {error}");
        }
    }
}

/// Captures get passed around, so what would let a reader join as a player becomes zeros.
fn hide_secrets(stream: u8, packet: &mut [u8]) {
    let public = match packet.first() {
        // A slot's token may lie anywhere in a match's message, and nothing decodes those.
        Some(&tag) if tag == Tag::Match as u8 => MATCH_HEAD,
        // The heading of an heir's copy has its claim to the lobby. The rest is sealed.
        Some(&tag) if tag == Tag::Copy as u8 && packet.get(1) == Some(&0) => 2,
        _ if stream != MAIN_STREAM => return,
        Some(&tag) if tag == Tag::Hello as u8 => HELLO_HEAD,
        Some(&tag) if tag == Tag::Ticket as u8 => 1,
        _ => return,
    };
    packet.iter_mut().skip(public).for_each(|byte| *byte = 0);
}

/// A transport that tells the recorder what passes through it.
struct Tap {
    inner: Box<dyn Transport>,
    /// Its position among the session's transports.
    number: usize,
    shared: Shared,
    now: Duration,
}

impl Tap {
    fn note(&self, id: ConnectionId, what: Happening, is_sent: bool, bytes: &[u8]) {
        if let Some(recorder) = &mut *lock(&self.shared)
            && let Some(connection) = recorder.number((self.number, id), what)
        {
            let now = self.now.as_micros() as u64;
            let mut record = Record {
                what,
                is_sent,
                connection,
                micros: now.saturating_sub(recorder.time.replace(now).unwrap_or(now)),
                bytes: bytes.to_vec(),
            };
            if let Happening::Message(stream) = what {
                hide_secrets(stream, &mut record.bytes);
            }
            record.write(&mut recorder.bytes);
        }
    }
}

impl Transport for Tap {
    fn poll(&mut self, now: Duration) -> Option<(ConnectionId, Incoming)> {
        self.now = now;
        let (id, incoming) = self.inner.poll(now)?;
        let (what, bytes): (_, &[u8]) = match &incoming {
            Incoming::Opened => (Happening::Opened, &[]),
            Incoming::Datagram { bytes, .. } => (Happening::Datagram, bytes),
            Incoming::Message { stream, bytes } => (Happening::Message(*stream), bytes),
            Incoming::Closed(CloseReason::Disconnect(bytes)) => (Happening::Closed, bytes),
            Incoming::Closed(_) => (Happening::Closed, &[]),
        };
        self.note(id, what, false, bytes);
        Some((id, incoming))
    }

    fn send_datagram(&mut self, to: ConnectionId, bytes: &[u8]) {
        self.note(to, Happening::Datagram, true, bytes);
        self.inner.send_datagram(to, bytes);
    }

    fn send_message(&mut self, to: ConnectionId, stream: u8, bytes: &[u8]) {
        self.note(to, Happening::Message(stream), true, bytes);
        self.inner.send_message(to, stream, bytes);
    }

    fn flush(&mut self, now: Duration) {
        self.inner.flush(now);
        if let Some(recorder) = &mut *lock(&self.shared) {
            recorder.flush();
        }
    }

    fn backlog(&self, to: ConnectionId) -> usize {
        self.inner.backlog(to)
    }

    fn close(&mut self, to: ConnectionId, disconnect: &[u8]) {
        self.note(to, Happening::Closed, true, disconnect);
        self.inner.close(to, disconnect);
    }

    fn redial(&mut self) {
        self.inner.redial();
    }

    fn datagrams(&self) -> Datagrams {
        self.inner.datagrams()
    }

    fn kind(&self, of: ConnectionId) -> TransportKind {
        self.inner.kind(of)
    }
}
