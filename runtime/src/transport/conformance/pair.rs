//! Two ends under test, and all that each has polled.

use std::time::Duration;

use crate::transport::{CloseReason, ConnectionId, Incoming, MAX_DATAGRAM, Transport};

/// How long a test waits for what it expects.
const DEADLINE: Duration = Duration::from_secs(120);

/// Lets a little time pass, and gives the time.
pub(in crate::transport) type Clock = Box<dyn FnMut() -> Duration>;

/// One end, and all that it has polled.
#[derive(Default)]
pub(in crate::transport) struct Side {
    transport: Option<Box<dyn Transport>>,
    pub(in crate::transport) is_paused: bool,
    pub(in crate::transport) id: Option<ConnectionId>,
    pub(in crate::transport) datagrams: Vec<(Vec<u8>, Duration)>,
    pub(in crate::transport) messages: Vec<(u8, Vec<u8>)>,
    pub(in crate::transport) close_reason: Option<CloseReason>,
}

impl Side {
    pub(in crate::transport) fn new(transport: impl Transport + 'static) -> Self {
        Self {
            transport: Some(Box::new(transport)),
            ..Self::default()
        }
    }

    pub(in crate::transport) fn update(&mut self, now: Duration) {
        let Some(transport) = self.transport.as_mut().filter(|_| !self.is_paused) else {
            return;
        };
        while let Some((id, event)) = transport.poll(now) {
            assert_eq!(self.close_reason, None, "an event followed the last");
            match event {
                Incoming::Opened => assert_eq!(self.id.replace(id), None),
                Incoming::Closed(close_reason) => self.close_reason = Some(close_reason),
                _ if self.id != Some(id) => panic!("an event came before the opening"),
                Incoming::Datagram { bytes, age } => self.datagrams.push((bytes, age)),
                Incoming::Message { stream, bytes } => self.messages.push((stream, bytes)),
            }
        }
        transport.flush(now);
    }

    fn connection(&mut self) -> (&mut dyn Transport, ConnectionId) {
        (self.transport.as_deref_mut().unwrap(), self.id.unwrap())
    }

    pub(in crate::transport) fn datagram(&mut self, bytes: &[u8]) {
        let (transport, id) = self.connection();
        transport.send_datagram(id, bytes);
    }

    pub(in crate::transport) fn message(&mut self, stream: u8, bytes: &[u8]) {
        let (transport, id) = self.connection();
        transport.send_message(id, stream, bytes);
    }

    pub(in crate::transport) fn close(&mut self, disconnect: &[u8]) {
        let (transport, id) = self.connection();
        transport.close(id, disconnect);
    }

    pub(in crate::transport) fn backlog(&self) -> usize {
        self.transport.as_ref().unwrap().backlog(self.id.unwrap())
    }

    pub(super) fn max_datagram(&self) -> usize {
        self.transport
            .as_ref()
            .unwrap()
            .datagrams()
            .max_bytes
            .min(MAX_DATAGRAM)
    }

    pub(in crate::transport) fn drop_transport(&mut self) {
        self.transport = None;
    }
}

/// A server and a client that is connecting to it.
pub struct Pair {
    pub(in crate::transport) server: Side,
    pub(in crate::transport) client: Side,
    pub(in crate::transport) clock: Clock,
}

impl std::fmt::Debug for Pair {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Pair").finish_non_exhaustive()
    }
}

impl Pair {
    /// The `clock` lets a few milliseconds pass, by sleeping or in a simulation, and gives the time.
    pub fn new(
        server: impl Transport + 'static,
        client: impl Transport + 'static,
        clock: impl FnMut() -> Duration + 'static,
    ) -> Self {
        Self {
            server: Side::new(server),
            client: Side::new(client),
            clock: Box::new(clock),
        }
    }

    pub(in crate::transport) fn step(&mut self) -> Duration {
        let now = (self.clock)();
        self.server.update(now);
        self.client.update(now);
        now
    }

    /// Steps until `done`, and gives how long that took.
    #[track_caller]
    pub(in crate::transport) fn until(
        &mut self,
        mut done: impl FnMut(&mut Self) -> bool,
    ) -> Duration {
        let (start, mut elapsed) = (self.step(), Duration::ZERO);
        while !done(self) {
            elapsed = self.step() - start;
            assert!(elapsed < DEADLINE, "it did not happen in time");
        }
        elapsed
    }

    /// Steps until the client's connection has ended, and gives the reason.
    #[track_caller]
    pub(in crate::transport) fn client_closed(&mut self) -> CloseReason {
        self.until(|pair| pair.client.close_reason.is_some());
        self.client.close_reason.clone().unwrap()
    }

    /// Likewise for the server's.
    #[track_caller]
    pub(in crate::transport) fn server_closed(&mut self) -> CloseReason {
        self.until(|pair| pair.server.close_reason.is_some());
        self.server.close_reason.clone().unwrap()
    }

    pub(in crate::transport) fn wait(&mut self, time: Duration) {
        let end = self.step() + time;
        while self.step() < end {}
    }

    #[track_caller]
    pub(in crate::transport) fn opened(mut self) -> Self {
        self.until(|pair| pair.server.id.is_some() && pair.client.id.is_some());
        self
    }
}

pub(in crate::transport) fn disconnect(bytes: &[u8]) -> CloseReason {
    CloseReason::Disconnect(bytes.to_vec())
}

pub(in crate::transport) fn ms(ms: u64) -> Duration {
    Duration::from_millis(ms)
}
