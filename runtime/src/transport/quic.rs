//! QUIC over UDP, on a thread of its own.
//!
//! That thread receives, and keeps the timers. A flush sends on the caller's, by way of [`eager`]. Each numbered stream is one
//! unidirectional QUIC stream, and a disconnect message travels on others; [`framing`] has their
//! format. With the `web` feature the same thread runs [tunnels](super::tunnel) too.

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
mod eager;
pub(super) mod entrance;
mod framing;
mod link_socket;
mod listen;
mod mailbox;
mod membership;
mod plain_socket;
mod query;
mod receive;
mod relay_socket;
mod route;
mod runtime;
mod shortcuts;
mod socket;
mod trust;
#[cfg(web)]
pub(super) mod web;
mod worker;

#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeMap, VecDeque},
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::{Arc, Mutex},
    time::{Duration, Instant, SystemTime},
};

pub use certificate::Certificate;
use dial::{Dialer, Memory, Order};
pub(crate) use entrance::Reception;
use entrance::{Entrance, Porch};
#[cfg(feature = "cli")]
pub(crate) use framing::Deframer;
use mailbox::{Mailbox, Outbox};
use membership::{Applicant, Role};
pub(crate) use query::Querier;
pub(crate) use route::Route;
pub(super) use socket::wrap;
use tokio::sync::mpsc;
pub use trust::Authorities;
#[cfg(web)]
pub(crate) use web::Origins;
use worker::Shared;
#[cfg(web)]
pub(super) use worker::StopSignal;
pub(crate) use worker::{SharedWorker, Worker};

use super::{
    CloseReason, ConnectionId, Datagrams, Direction, Incoming, Liaison, Link, LobbyWatch, Pins,
    Transport, TransportKind, TransportLimits, invite::RelayAccess, link::LinkControl, lock,
    relay_notes::LEASE, relay_packet::RETRY,
};
use crate::pool::Pool;

const NO_ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::UNSPECIFIED), 0);

/// One whose leases run in real time.
pub(crate) fn real_liaison(is_direct: bool) -> Liaison {
    let (start, wall_start, slept) = (
        Instant::now(),
        SystemTime::now(),
        Mutex::new((Duration::ZERO, Duration::ZERO)),
    );
    Liaison::new(is_direct, move || {
        // That clock stands still while the machine sleeps. The wall clock may also be set, so a jump of it only ends a lease.
        let (elapsed, (lead, counted)) = (start.elapsed(), &mut *lock(&slept));
        let new_lead = wall_start
            .elapsed()
            .unwrap_or_default()
            .saturating_sub(elapsed);
        let jump = new_lead.saturating_sub(std::mem::replace(lead, new_lead));
        if jump > RETRY {
            *counted += jump.min(LEASE);
        }
        elapsed + *counted
    })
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
    /// A server has one.
    porch: Option<Arc<Porch>>,
    pool: Pool,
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
        let porch = Porch::new(reception)?;
        let ports = porch.bind(address)?;
        let address = ports.udp.local_addr()?;
        let (mut transport, shared) = Self::new(
            Worker::new()?,
            address,
            limits,
            (link, Direction::Down, seed),
            real_liaison(false),
        )?;
        let entrance = transport.worker.enter(|| {
            let endpoint =
                socket::endpoint(wrap(ports.udp)?, Some(porch.quic_config(limits)?), &shared)?;
            Entrance::new(endpoint, ports.tcp, porch.clone())
        })?;
        transport.porch = Some(porch);
        transport.worker.start(listen::serve(entrance, shared))?;
        Ok(transport)
    }

    /// Starts a server that is reached only through a relay, which it gives `patience` to answer.
    pub(crate) fn host(
        (relay, liaison): (RelayAccess, Liaison),
        patience: Duration,
        reception: &Reception,
        limits: TransportLimits,
        link: Link,
        seed: u64,
    ) -> io::Result<(Self, LobbyWatch)> {
        let (mut transport, shared) = Self::new(
            Worker::new()?,
            NO_ADDRESS,
            limits,
            (link, Direction::Down, seed),
            liaison,
        )?;
        let porch = Porch::behind_relay(reception)?;
        let role = Role::Host(porch.quic_config(limits)?);
        let (applicant, tunnelled) =
            Applicant::new(relay, role, (&reception.transports, patience), shared)?;
        let watch = LobbyWatch::default();
        transport.porch = Some(porch.clone());
        (transport.worker).start(applicant.host(porch, tunnelled, watch.clone()))?;
        Ok((transport, watch))
    }

    /// Starts a client, which tries until it connects or is dropped. It gives a relay `patience`
    /// to answer. A route that could not be read is its first and last event.
    pub(crate) fn connect(
        worker: Worker,
        (route, liaison): (Result<Route, String>, Liaison),
        (transports, patience): (&[TransportKind], Duration),
        limits: TransportLimits,
        link: Link,
        seed: u64,
    ) -> io::Result<Self> {
        let (mut transport, shared) = Self::new(
            worker,
            NO_ADDRESS,
            limits,
            (link, Direction::Up, seed),
            liaison,
        )?;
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
            transports: transports.to_vec(),
            patience,
            memory: Arc::new(Memory::new(shared.liaison.lobby().map(|it| it.1))?),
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

    /// Gives the end of a server's invite, which changes as its certificates for browsers do.
    pub(crate) fn pins(&self) -> impl Fn() -> Pins + Send + Sync + use<> {
        let porch = self.porch.clone();
        move || porch.as_ref().map(|it| it.pins()).unwrap_or_default()
    }

    /// A handle that changes the simulated link under this end.
    pub(crate) fn link_control(&self) -> LinkControl {
        self.link.clone()
    }

    /// Has a server send for many connections at once.
    pub(crate) fn with_pool(mut self, pool: Pool) -> Self {
        self.pool = pool;
        self
    }

    fn new(
        worker: Worker,
        local_address: SocketAddr,
        limits: TransportLimits,
        (link, outward, seed): (Link, Direction, u64),
        liaison: Liaison,
    ) -> io::Result<(Self, Shared)> {
        let link = LinkControl::new(link);
        let (announce, ready) = mpsc::unbounded_channel();
        let shared = Shared {
            limits,
            link: link.clone(),
            outward,
            seed,
            announce,
            stop: worker.stop_signal(),
            census: worker.census.clone(),
            shortcuts: liaison.is_direct().then(Arc::default),
            liaison,
        };
        let transport = Self {
            local_address,
            link,
            outboxes: BTreeMap::new(),
            ready,
            batch: None,
            dialer: None,
            orders: 0,
            porch: None,
            pool: Pool::new(1),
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
        let count = self.outboxes.values().filter(|it| it.has_batch()).count();
        let outboxes = self.outboxes.values_mut().filter(|it| it.has_batch());
        (self.pool).each((outboxes, count), &mut Vec::new(), |(), outbox| {
            self.worker.enter(|| eager::run_woken(|| outbox.flush()));
        });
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

    fn datagrams(&self) -> Datagrams {
        // A tunnel skips its own while it is stalled.
        Datagrams::USUAL
    }

    fn kind(&self, of: ConnectionId) -> TransportKind {
        self.outboxes
            .get(&of)
            .map_or(TransportKind::Quic, Outbox::kind)
    }
}

impl Drop for QuicTransport {
    fn drop(&mut self) {
        // The worker, dropped next, sends these and closes whatever is open.
        self.outboxes.values_mut().for_each(Outbox::flush);
    }
}
