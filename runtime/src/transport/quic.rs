//! QUIC over UDP, on a thread of its own.
//!
//! The game's thread only moves bytes to and from queues. Each numbered stream is one
//! unidirectional QUIC stream, and a farewell travels on others; [`framing`] has their format.

#![expect(
    clippy::disallowed_methods,
    reason = "this is where sockets, threads and real time live"
)]

mod config;
mod congestion;
mod connection;
mod datagrams;
mod dial;
mod framing;
mod link_socket;
mod listen;
mod mailbox;
mod receive;
mod socket;
mod worker;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, VecDeque};
use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;

use super::{ConnectionId, Direction, Incoming, Link, Transport, TransportLimits};
pub(crate) use link_socket::LinkControl;
use mailbox::{Mailbox, Outbox};
use worker::{Shared, Worker};

/// A server or a client.
///
/// Dropping it waits up to a second for its farewells to be confirmed, and frees the port.
pub(crate) struct QuicTransport {
    local_address: SocketAddr,
    link: LinkControl,
    /// The connections that the session knows of.
    outboxes: BTreeMap<ConnectionId, Outbox>,
    /// The mailboxes that have events.
    ready: mpsc::UnboundedReceiver<Arc<Mailbox>>,
    /// The rest of this update's events. What arrives meanwhile is left for the next update.
    batch: Option<VecDeque<(ConnectionId, Incoming)>>,
    worker: Worker,
}

impl QuicTransport {
    /// Starts a server. `[::]` takes IPv4 too, and IPv4 alone on a machine without IPv6.
    pub(crate) fn listen(
        address: SocketAddr,
        limits: TransportLimits,
        link: Link,
        seed: u64,
    ) -> io::Result<Self> {
        let socket = socket::bind_server(address)?;
        let (mut transport, shared) = Self::new(socket.local_addr()?, limits, link)?;
        let config = config::server(limits)?;
        let endpoint = transport.worker.enter(|| {
            socket::endpoint(socket, Some(config), &shared.link, Direction::Down, seed)
        })?;
        transport.worker.start(listen::serve(endpoint, shared))?;
        Ok(transport)
    }

    /// Starts a client of `host:port`, which tries until it connects or is dropped.
    pub(crate) fn connect(
        address: &str,
        limits: TransportLimits,
        link: Link,
        seed: u64,
    ) -> io::Result<Self> {
        let (mut transport, shared) = Self::new((Ipv4Addr::UNSPECIFIED, 0).into(), limits, link)?;
        let config = config::client(limits)?;
        let (mailbox, commands) = Mailbox::new(ConnectionId(0), &shared);
        transport
            .outboxes
            .insert(mailbox.id, Outbox::new(mailbox.clone()));
        let dialer = dial::Dialer {
            config,
            shared,
            seed,
        };
        transport
            .worker
            .start(dialer.run(address.trim().to_owned(), mailbox, commands))?;
        Ok(transport)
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
    ) -> io::Result<(Self, Shared)> {
        let link = LinkControl::new(link);
        let (announce, ready) = mpsc::unbounded_channel();
        let worker = Worker::new()?;
        let shared = Shared {
            limits,
            link: link.clone(),
            announce,
            stop: worker.stop_signal(),
        };
        let outboxes = BTreeMap::new();
        Ok((
            Self {
                local_address,
                link,
                outboxes,
                ready,
                batch: None,
                worker,
            },
            shared,
        ))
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

    fn close(&mut self, to: ConnectionId, farewell: &[u8]) {
        if let Some(outbox) = self.outboxes.remove(&to) {
            outbox.close(farewell);
        }
    }
}

impl Drop for QuicTransport {
    fn drop(&mut self) {
        // The worker, dropped next, closes whatever is open.
        self.flush(Duration::ZERO);
    }
}
