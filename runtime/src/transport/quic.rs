//! QUIC over UDP, on a thread of its own.
//!
//! The game's thread only moves bytes to and from queues. Each numbered stream is one
//! unidirectional QUIC stream, and a disconnect message travels on others; [`framing`] has their
//! format.

#![expect(
    clippy::disallowed_methods,
    reason = "this is where sockets, threads and real time live"
)]

mod address_limit;
mod certificate;
mod config;
mod congestion;
mod connection;
mod datagrams;
mod dial;
mod framing;
mod link_socket;
mod listen;
mod mailbox;
mod membership;
mod plain_socket;
mod receive;
mod relay_socket;
mod route;
mod socket;
mod trust;
mod worker;

#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, VecDeque},
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

pub use certificate::{Certificate, Fingerprint, KeyError};
use dial::{Dialer, Memory, Order};
#[cfg(feature = "cli")]
pub(crate) use framing::Deframer;
pub(crate) use link_socket::LinkControl;
use mailbox::{Mailbox, Outbox};
pub(crate) use membership::LobbyState;
use membership::{Applicant, Role};
pub(crate) use route::{RelayAccess, Relays, Route};
pub(super) use socket::{bind_named, wrap};
use tokio::sync::{mpsc, watch};
pub use trust::Authorities;
use worker::Shared;
pub(crate) use worker::Worker;

use super::{CloseReason, ConnectionId, Direction, Incoming, Link, Transport, TransportLimits};

const NO_ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::UNSPECIFIED), 0);

/// Tells the game's thread where a host's lobby stands.
pub(crate) type LobbyWatch = watch::Receiver<LobbyState>;

/// Bytes that nobody can foretell.
pub(super) fn random<const N: usize>() -> io::Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).map_err(io::Error::other)?;
    Ok(bytes)
}

/// How a server meets those who connect.
pub(crate) struct Reception {
    pub(crate) certificate: Certificate,
    /// Zero is no limit.
    pub(crate) connections_per_address: usize,
}

/// A server or a client.
///
/// Dropping it waits up to a second for its disconnect messages to be confirmed, and frees the port.
pub(crate) struct QuicTransport {
    local_address: SocketAddr,
    link: LinkControl,
    /// The connections that the session knows of.
    outboxes: BTreeMap<ConnectionId, Outbox>,
    /// The mailboxes that have events.
    ready: mpsc::UnboundedReceiver<Arc<Mailbox>>,
    /// The rest of this update's events. What arrives meanwhile is left for the next update.
    batch: Option<VecDeque<(ConnectionId, Incoming)>>,
    /// Where a client asks for a connection, and how many it has asked for.
    dialer: Option<(mpsc::UnboundedSender<Order>, Shared)>,
    orders: u64,
    worker: Worker,
}

impl QuicTransport {
    /// Starts a server at `host:port`. `[::]` takes IPv4 too, and IPv4 alone on a machine without
    /// IPv6.
    pub(crate) fn listen(
        address: &str,
        reception: &Reception,
        limits: TransportLimits,
        link: Link,
        seed: u64,
    ) -> io::Result<Self> {
        let socket = bind_named(address)?;
        let address = socket.local_addr()?;
        let (mut transport, shared) = Self::new(address, limits, link, Direction::Down, seed)?;
        let config = config::server(&reception.certificate, limits)?;
        let open = || socket::endpoint(wrap(socket)?, Some(config), &shared);
        let endpoint = transport.worker.enter(open)?;
        let serving = listen::serve(endpoint, reception.connections_per_address, shared);
        transport.worker.start(serving)?;
        Ok(transport)
    }

    /// Starts a server that is reached only through a relay, which it gives `patience` to answer.
    pub(crate) fn host(
        relay: RelayAccess,
        patience: Duration,
        reception: &Reception,
        limits: TransportLimits,
        link: Link,
        seed: u64,
    ) -> io::Result<(Self, LobbyWatch)> {
        let (mut transport, shared) = Self::new(NO_ADDRESS, limits, link, Direction::Down, seed)?;
        let applicant = Applicant {
            relay,
            role: Role::Host(config::server(&reception.certificate, limits)?),
            ticket: random()?,
            patience,
            shared,
        };
        let (state, watch) = watch::channel(LobbyState::Opening);
        let hosting = applicant.host(reception.connections_per_address, state);
        transport.worker.start(hosting)?;
        Ok((transport, watch))
    }

    /// Starts a client, which tries until it connects or is dropped. It gives a relay `patience`
    /// to answer. A route that could not be read is its first and last event.
    pub(crate) fn connect(
        route: Result<Route, String>,
        patience: Duration,
        limits: TransportLimits,
        link: Link,
        seed: u64,
    ) -> io::Result<Self> {
        let (mut transport, shared) = Self::new(NO_ADDRESS, limits, link, Direction::Up, seed)?;
        let order = transport.order(&shared);
        let route = match route {
            Ok(route) => route,
            Err(cause) => {
                let (mailbox, _) = order;
                mailbox.push(Incoming::Closed(CloseReason::Unresolved(cause)));
                return Ok(transport);
            }
        };
        let dialer = Dialer {
            route,
            patience,
            memory: Arc::new(Memory::new()?),
            shared: shared.clone(),
        };
        let (orders, receiver) = mpsc::unbounded_channel();
        let _ = orders.send(order);
        transport.dialer = Some((orders, shared));
        transport.worker.start(dialer.serve(receiver))?;
        Ok(transport)
    }

    /// Makes the queues of a client's next connection.
    fn order(&mut self, shared: &Shared) -> Order {
        let (mailbox, commands) = Mailbox::new(ConnectionId(self.orders), shared);
        self.orders += 1;
        self.outboxes
            .insert(mailbox.id, Outbox::new(mailbox.clone()));
        (mailbox, commands)
    }

    /// The address that a server listens on. A client's is unspecified, since it opens a socket
    /// for each address that it tries.
    pub(crate) fn local_address(&self) -> SocketAddr {
        self.local_address
    }

    /// A handle that changes the simulated link under this end.
    pub(crate) fn link_control(&self) -> LinkControl {
        self.link.clone()
    }

    fn new(
        local_address: SocketAddr,
        limits: TransportLimits,
        link: Link,
        outward: Direction,
        seed: u64,
    ) -> io::Result<(Self, Shared)> {
        let link = LinkControl::new(link);
        let (announce, ready) = mpsc::unbounded_channel();
        let worker = Worker::new()?;
        let shared = Shared {
            limits,
            link: link.clone(),
            outward,
            seed,
            announce,
            stop: worker.stop_signal(),
        };
        let transport = Self {
            local_address,
            link,
            outboxes: BTreeMap::new(),
            ready,
            batch: None,
            dialer: None,
            orders: 0,
            worker,
        };
        Ok((transport, shared))
    }

    fn collect(&mut self) -> VecDeque<(ConnectionId, Incoming)> {
        let mut batch = VecDeque::new();
        for _ in 0..self.ready.len() {
            let Ok(mailbox) = self.ready.try_recv() else {
                break;
            };
            mailbox.take_events(|event| {
                if let Incoming::Opened = event {
                    self.outboxes
                        .entry(mailbox.id)
                        .or_insert_with(|| Outbox::new(mailbox.clone()));
                }
                batch.push_back((mailbox.id, event));
            });
        }
        batch
    }
}

impl Transport for QuicTransport {
    fn poll(&mut self, _now: Duration) -> Option<(ConnectionId, Incoming)> {
        let mut batch = self.batch.take().unwrap_or_else(|| self.collect());
        while let Some((id, event)) = batch.pop_front() {
            let known = match event {
                Incoming::Closed(_) => self.outboxes.remove(&id).is_some(),
                _ => self.outboxes.contains_key(&id),
            };
            if known {
                self.batch = Some(batch);
                return Some((id, event));
            }
        }
        None
    }

    fn send_datagram(&mut self, to: ConnectionId, bytes: &[u8]) {
        debug_assert!(bytes.len() <= super::MAX_DATAGRAM);
        if let Some(outbox) = self.outboxes.get_mut(&to) {
            outbox.push_datagram(bytes);
        }
    }

    fn send_message(&mut self, to: ConnectionId, stream: u8, bytes: &[u8]) {
        if let Some(outbox) = self.outboxes.get_mut(&to) {
            outbox.push_message(stream, bytes);
        }
    }

    fn flush(&mut self, _now: Duration) {
        self.outboxes.values_mut().for_each(Outbox::flush);
    }

    fn backlog(&self, to: ConnectionId) -> usize {
        self.outboxes.get(&to).map_or(0, Outbox::backlog)
    }

    fn close(&mut self, to: ConnectionId, disconnect: &[u8]) {
        if let Some(outbox) = self.outboxes.remove(&to) {
            outbox.close(disconnect);
        }
    }

    fn redial(&mut self) {
        let Some((orders, shared)) = self.dialer.clone() else {
            return;
        };
        for outbox in std::mem::take(&mut self.outboxes).into_values() {
            outbox.close(&[]);
        }
        let _ = orders.send(self.order(&shared));
    }

    fn secret(&mut self) -> Option<[u8; 16]> {
        random().ok()
    }
}

impl Drop for QuicTransport {
    fn drop(&mut self) {
        // The worker, dropped next, closes whatever is open.
        self.flush(Duration::ZERO);
    }
}
