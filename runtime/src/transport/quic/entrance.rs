//! Lets connections in, to a server or a relay, within the limits on handshakes and on each address.

use std::{
    io,
    net::{SocketAddr, TcpListener, UdpSocket},
    sync::Arc,
    time::Duration,
};

use quinn::{Connection, Endpoint, Incoming, ServerConfig};
use rustls::{server::ResolvesServerCert, sign::SingleCertAndKey};
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore},
    task::JoinSet,
    time::timeout,
};

use super::{
    Certificate, address_limit::AddressLimit, config, mailbox::Mailbox, runtime, socket,
    worker::StopSignal,
};
#[cfg(web)]
use super::{
    relay_socket::{RelaySocket, Tunnelled},
    web,
};
use crate::transport::{Pins, TransportKind, TransportLimits};

/// How many connections may be in their handshake, or open and not yet polled. Further attempts
/// are ignored, and their clients try again.
const MAX_HANDSHAKES: usize = 256;

/// From this many on, a client must first prove that it receives at its address.
const RETRY_THRESHOLD: usize = 32;

/// How long one handshake may take.
pub(super) const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(8);

/// How a server meets those who connect.
pub(crate) struct Reception {
    pub(crate) certificate: Certificate,
    /// Zero is no limit.
    pub(crate) connections_per_address: usize,
    pub(crate) caps_loopback: bool,
    pub(crate) transports: Vec<TransportKind>,
    #[cfg(web)]
    pub(crate) origins: web::Origins,
}

/// What all of a server's handshakes share.
pub(in crate::transport) struct Porch {
    pub(super) certificate: Certificate,
    connections_per_address: usize,
    caps_loopback: bool,
    takes_quic: bool,
    #[cfg(web)]
    pub(super) web: web::Gate,
}

/// The sockets of one port number.
pub(in crate::transport) struct Ports {
    pub(in crate::transport) udp: UdpSocket,
    pub(in crate::transport) tcp: Option<TcpListener>,
}

impl Porch {
    pub(in crate::transport) fn new(reception: &Reception) -> io::Result<Arc<Self>> {
        Self::taking(reception, &reception.transports)
    }

    /// For a host whose guests have all come through its relay.
    pub(super) fn behind_relay(reception: &Reception) -> io::Result<Arc<Self>> {
        #[cfg(web)]
        if reception.origins.0.is_some() {
            let cause = "a lobby's host cannot see a page's origin; set `origins` on the relay";
            return Err(io::Error::new(io::ErrorKind::InvalidInput, cause));
        }
        Self::taking(reception, &[TransportKind::Quic])
    }

    fn taking(reception: &Reception, transports: &[TransportKind]) -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self {
            certificate: reception.certificate.clone(),
            connections_per_address: reception.connections_per_address,
            caps_loopback: reception.caps_loopback,
            takes_quic: transports.contains(&TransportKind::Quic),
            #[cfg(web)]
            web: web::Gate::new(reception, transports)?,
        }))
    }

    pub(in crate::transport) fn bind(&self, address: &str) -> io::Result<Ports> {
        #[cfg(web)]
        if self.web.takes_websockets() {
            return web::bind_both(address);
        }
        Ok(Ports {
            udp: socket::bind_named(address)?,
            tcp: None,
        })
    }

    pub(in crate::transport) fn quic_config(
        &self,
        limits: TransportLimits,
    ) -> io::Result<ServerConfig> {
        let own = Vec::from_iter(self.takes_quic.then_some(config::ALPN));
        #[cfg(web)]
        if let Some(tls) = self.web.webtransport_tls(&own) {
            return config::server(tls?, limits);
        }
        let certificate: Arc<dyn ResolvesServerCert> =
            Arc::new(SingleCertAndKey::from(self.certificate.key.clone()));
        // With no protocol at all, rustls would take any.
        config::server(
            config::server_tls(certificate, if own.is_empty() { &[b"none"] } else { &own })?,
            limits,
        )
    }

    pub(in crate::transport) fn pins(&self) -> Pins {
        Pins {
            keys: vec![
                self.certificate.fingerprint(),
                #[cfg(web)]
                self.certificate.tunnel_key.fingerprint,
            ],
            #[cfg(web)]
            hashes: self.web.hashes(),
            #[cfg(not(web))]
            hashes: Vec::new(),
        }
    }
}

/// Somebody who wants in.
pub(super) enum Attempt {
    Quic(Box<Incoming>),
    #[cfg(web)]
    Web(web::Caller),
}

/// One who has been let in.
pub(in crate::transport) enum Opened {
    Quic(Connection),
    #[cfg(web)]
    Carrier(web::Carrier),
}

/// An attempt that has a place among the handshakes.
pub(in crate::transport) struct Handshake {
    attempt: Attempt,
    pub(in crate::transport) address: SocketAddr,
    permit: OwnedSemaphorePermit,
    #[cfg(web)]
    porch: Arc<Porch>,
}

impl Handshake {
    /// Its place is free once the permit is dropped.
    pub(in crate::transport) async fn finish(self) -> Option<(Opened, OwnedSemaphorePermit)> {
        let opening = async {
            match self.attempt {
                Attempt::Quic(incoming) => {
                    let connection = runtime::accept(*incoming).await?;
                    #[cfg(web)]
                    if web::is_webtransport(&connection) {
                        return self
                            .porch
                            .web
                            .open_webtransport(connection)
                            .await
                            .map(Opened::Carrier);
                    }
                    io::Result::Ok(Opened::Quic(connection))
                }
                #[cfg(web)]
                Attempt::Web(caller) => self.porch.web.open(caller).await.map(Opened::Carrier),
            }
        };
        let outcome = timeout(HANDSHAKE_TIMEOUT, opening)
            .await
            .unwrap_or_else(|it| Err(it.into()));
        let outcome = outcome.inspect_err(
            |error| tracing::debug!(address = %self.address, %error, "a handshake failed"),
        );
        Some((outcome.ok()?, self.permit))
    }
}

/// Where attempts come from.
pub(in crate::transport) struct Entrance {
    endpoint: Endpoint,
    pub(super) porch: Arc<Porch>,
    #[cfg(web)]
    callers: web::Callers,
}

impl Entrance {
    /// It needs a current runtime.
    pub(in crate::transport) fn new(
        endpoint: Endpoint,
        _tcp: Option<TcpListener>,
        porch: Arc<Porch>,
    ) -> io::Result<Self> {
        Ok(Self {
            endpoint,
            porch,
            #[cfg(web)]
            callers: web::Callers::new(_tcp)?,
        })
    }

    /// Takes the tunnels of a lobby's guests too.
    #[cfg(web)]
    pub(super) fn with_guests(
        mut self,
        socket: tokio::sync::watch::Receiver<Arc<RelaySocket>>,
        tunnelled: Tunnelled,
    ) -> Self {
        let (newcomers, guests) = tokio::sync::mpsc::channel(RETRY_THRESHOLD);
        tokio::spawn(web::usher(socket, tunnelled, newcomers));
        self.callers.guests = Some(guests);
        self
    }

    async fn next(&mut self) -> Option<(Attempt, SocketAddr)> {
        let quic = async {
            let incoming = self.endpoint.accept().await?;
            let address = incoming.remote_address();
            Some((Attempt::Quic(Box::new(incoming)), address))
        };
        #[cfg(web)]
        let quic = async {
            tokio::select! {
                Some(attempt) = quic => Some(attempt),
                (caller, address) = self.callers.next() => Some((Attempt::Web(caller), address)),
            }
        };
        quic.await
    }

    /// Runs what `start` makes of each handshake, until the stop signal and then until all those have ended.
    pub(super) async fn admit<F>(
        mut self,
        stop: StopSignal,
        mut start: impl FnMut(Handshake) -> (Option<Arc<Mailbox>>, F),
    ) where
        F: Future<Output = ()> + Send + 'static,
    {
        let handshakes = Arc::new(Semaphore::new(MAX_HANDSHAKES));
        let mut connections = JoinSet::new();
        let mut limit =
            AddressLimit::new(self.porch.connections_per_address, self.porch.caps_loopback);
        loop {
            let (attempt, address) = tokio::select! {
                biased;
                () = stop.wait() => break,
                Some(ended) = connections.join_next_with_id() => {
                    limit.remove(ended.map_or_else(|error| error.id(), |(task, ())| task));
                    continue;
                }
                Some(attempt) = self.next() => attempt,
            };
            let busy = MAX_HANDSHAKES - handshakes.available_permits() >= RETRY_THRESHOLD;
            match attempt {
                Attempt::Quic(it)
                    if (busy || limit.needs_proof(address)) && !it.remote_address_validated() =>
                {
                    drop(it.retry())
                }
                attempt if !limit.make_room(address) => {
                    tracing::debug!(%address, "an address has too many connections");
                    match attempt {
                        Attempt::Quic(it) => it.refuse(),
                        #[cfg(web)]
                        Attempt::Web(caller) => web::turn_away(self.porch.clone(), caller),
                    }
                }
                attempt => match (handshakes.clone().try_acquire_owned(), attempt) {
                    (Ok(permit), attempt) => {
                        let (mailbox, running) = start(Handshake {
                            attempt,
                            address,
                            permit,
                            #[cfg(web)]
                            porch: self.porch.clone(),
                        });
                        limit.insert(address, mailbox, connections.spawn(running));
                    }
                    (Err(_), Attempt::Quic(it)) => it.ignore(),
                    #[cfg(web)]
                    (Err(_), Attempt::Web(_)) => {}
                },
            }
        }
        while connections.join_next().await.is_some() {}
    }
}
