//! A seeded network in memory, in virtual time.
//!
//! Streams, opening and closing really cross the simulated link, with acks and retransmission.
//! That work follows the network's clock and not the calls of either end, as it does on a socket
//! transport's own thread.

mod connection;
mod network;
mod packet;

#[cfg(test)]
mod tests;

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use connection::Connection;
use network::{Flushed, Network};
use packet::Filter;
pub(crate) use packet::{Carries, SimPacket};
pub use packet::{Direction, Verdict};

use super::{
    ConnectionId, Datagrams, Incoming, Link, MAX_DATAGRAM, Transport, TransportKind,
    TransportLimits, lock, reliable::Outgoing,
};

/// A handle to a network of one server and its clients, which has one clock.
#[derive(Clone)]
pub(crate) struct SimNetwork {
    network: Arc<Mutex<Network>>,
    /// Whether only [`advance`](Self::advance) moves the clock.
    driven: bool,
}

impl SimNetwork {
    /// A network whose clock also follows the times that its transports are given.
    pub(crate) fn new(seed: u64) -> Self {
        Self {
            network: Arc::new(Mutex::new(Network::new(seed))),
            driven: false,
        }
    }

    /// A network whose clock only [`advance`](Self::advance) moves.
    pub(crate) fn driven(seed: u64) -> Self {
        Self {
            driven: true,
            ..Self::new(seed)
        }
    }

    /// Starts the server.
    ///
    /// # Panics
    ///
    /// If the previous server has not been dropped.
    pub(crate) fn listen(&self, limits: TransportLimits) -> SimTransport {
        let previous = self.lock().listener.replace(limits);
        assert!(previous.is_none(), "a simulated network has one server");
        self.transport(None)
    }

    /// Starts a client, which tries until a server answers. Both ends use the id returned,
    /// and the methods here go on taking it after a [`redial`](Transport::redial).
    pub(crate) fn connect(
        &self,
        link: Link,
        limits: TransportLimits,
    ) -> (SimTransport, ConnectionId) {
        let id = self.lock().connect(link, limits);
        (self.transport(Some(id)), id)
    }

    /// Changes a connection's link. Packets in flight are kept.
    pub(crate) fn set_link(&self, id: ConnectionId, link: Link) {
        self.lock().set_link(id, link);
    }

    /// Shows every transmission to `filter` before it meets the link's faults. The network is
    /// locked meanwhile, so the filter must not call it.
    pub(crate) fn set_filter(&self, id: ConnectionId, filter: Option<Filter>) {
        let mut network = self.lock();
        let id = network.current(id);
        if let Some(connection) = network.connection(id) {
            connection.filter = filter;
        }
    }

    /// Puts the packets that a filter held on the link, in their order.
    pub(crate) fn release(&self, id: ConnectionId) {
        self.lock().change_line(id, Connection::release);
    }

    /// Sends a message on `stream`, or else a datagram of any length, as if the end that sends in
    /// `direction` had.
    pub(crate) fn inject(
        &self,
        id: ConnectionId,
        direction: Direction,
        stream: Option<u8>,
        bytes: &[u8],
    ) {
        let outgoing = match stream {
            Some(stream) => Outgoing::Message(stream, bytes.into()),
            None => Outgoing::Datagram(bytes.to_vec()),
        };
        let send = |connection: &mut Connection, _| connection.end(direction).send(outgoing);
        self.lock().change_line(id, send);
    }

    /// Runs the network up to `now`. An earlier time leaves the clock where it is.
    pub(crate) fn advance(&self, now: Duration) {
        self.lock().advance(now);
    }

    fn transport(&self, client: Option<ConnectionId>) -> SimTransport {
        SimTransport {
            network: self.clone(),
            client,
            line: client,
            staged: client.map_or_else(Flushed::for_server, |_| Flushed::default()),
            events: VecDeque::new(),
        }
    }

    fn lock(&self) -> MutexGuard<'_, Network> {
        let mut network = lock(&self.network);
        network.take_over();
        network
    }

    /// Locks the network, once it has done all that is due when a session's clock reads `now`.
    fn lock_at(&self, now: Duration) -> MutexGuard<'_, Network> {
        let mut network = self.lock();
        network.advance(if self.driven { Duration::ZERO } else { now });
        network
    }
}

/// The server or one client of a [`SimNetwork`].
pub(crate) struct SimTransport {
    network: SimNetwork,
    /// A client's one connection.
    client: Option<ConnectionId>,
    /// The first that it had, by which tests know it.
    line: Option<ConnectionId>,
    staged: Flushed,
    /// The events that have been taken from the network, and not yet polled.
    events: VecDeque<(ConnectionId, Incoming)>,
}

impl SimTransport {
    /// The direction in which this end sends.
    fn direction(&self) -> Direction {
        if self.client.is_some() {
            Direction::Up
        } else {
            Direction::Down
        }
    }

    fn owns(&self, id: ConnectionId) -> bool {
        self.client.is_none_or(|own| own == id)
    }
}

impl Transport for SimTransport {
    fn poll(&mut self, now: Duration) -> Option<(ConnectionId, Incoming)> {
        if self.events.is_empty() {
            let mut network = self.network.lock_at(now);
            match self.client {
                Some(id) => network.poll_end(id, Direction::Up, &mut self.events),
                None => network.poll_server(&mut self.events),
            }
        }
        self.events.pop_front()
    }

    fn send_datagram(&mut self, to: ConnectionId, bytes: &[u8]) {
        debug_assert!(bytes.len() <= MAX_DATAGRAM);
        if self.owns(to) {
            self.staged.push_datagram(to, bytes);
        }
    }

    fn send_message(&mut self, to: ConnectionId, stream: u8, bytes: &[u8]) {
        if self.owns(to)
            && let Some(connection) = self.network.lock().connection(to)
        {
            (connection.end(self.direction())).stage(Outgoing::Message(stream, bytes.into()));
            self.staged.touch(to);
        }
    }

    fn flush(&mut self, now: Duration) {
        let mut network = self.network.lock_at(now);
        network.accept(self.direction(), &mut self.staged);
        if !self.network.driven {
            network.take_over();
        }
    }

    fn backlog(&self, to: ConnectionId) -> usize {
        let mut network = self.network.lock();
        let connection = network.connection(to).filter(|_| self.owns(to));
        connection.map_or(0, |connection| connection.end(self.direction()).backlog())
    }

    fn close(&mut self, to: ConnectionId, disconnect: &[u8]) {
        if self.owns(to) {
            self.events.retain(|event| event.0 != to);
            let mut network = self.network.lock();
            network.accept(self.direction(), &mut self.staged);
            network.take_over();
            network.close(to, self.direction(), disconnect);
        }
    }

    fn redial(&mut self) {
        self.client = self.line.map(|line| self.network.lock().redial(line));
    }

    fn datagrams(&self) -> Datagrams {
        Datagrams::USUAL
    }

    fn kind(&self, _: ConnectionId) -> TransportKind {
        TransportKind::Memory
    }
}

impl Drop for SimTransport {
    fn drop(&mut self) {
        // Closing runs the filters, and one that has panicked would now abort the process.
        if self.network.network.is_poisoned() {
            return;
        }
        match self.client {
            Some(id) => self.close(id, &[]),
            None => self.network.lock().stop_listening(),
        }
    }
}
