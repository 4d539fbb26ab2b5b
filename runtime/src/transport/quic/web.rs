//! The ways in for browsers, and for native clients whose UDP is blocked. Each gives a [`Carrier`] for a tunnel.

mod carried;
mod carrier;
mod guests;
mod origins;
mod rotation;
mod shared_port;
mod websocket;
mod webtransport;

use std::{io, net::SocketAddr, sync::Arc, time::Duration};

use rustls::sign::SingleCertAndKey;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::{Semaphore, mpsc},
    time::{sleep, timeout},
};
use tokio_rustls::TlsAcceptor;

pub(crate) use self::origins::Origins;
pub(super) use self::{
    carried::CarriedTunnel,
    guests::{through_relay, usher},
    websocket::{bind_both, dial},
    webtransport::is_webtransport,
};
pub(in crate::transport) use self::{
    carrier::Carrier,
    shared_port::{Outlet, SharedPort, serve_carriers},
};
use self::{origins::is_near, rotation::Rotation};
use super::{
    config,
    entrance::{Porch, Reception},
};
use crate::transport::{
    TransportKind, invite::CertificateHash, relay_packet::Refusal, tunnel::key_query,
};

/// How many callers may be being told of a limit, and how long that may take. Others are just cut off.
const MAX_TURNED_AWAY: usize = 16;
const REFUSAL_TIME: Duration = Duration::from_secs(2);

/// How long accepting pauses after an error, such as the process running out of files.
const ACCEPT_PAUSE: Duration = Duration::from_millis(100);

/// An attempt that is not QUIC.
pub(super) enum Caller {
    Tcp(TcpStream, SocketAddr),
    /// A guest of the lobby.
    Guest(Carrier),
}

pub(super) struct Callers {
    tcp: Option<TcpListener>,
    pub(super) guests: Option<mpsc::Receiver<(Caller, SocketAddr)>>,
}

impl Callers {
    pub(super) fn new(tcp: Option<std::net::TcpListener>) -> io::Result<Self> {
        let tcp = tcp.map(TcpListener::from_std).transpose()?;
        Ok(Self { tcp, guests: None })
    }

    pub(super) async fn next(&mut self) -> (Caller, SocketAddr) {
        if let Some(guests) = &mut self.guests
            && let Some(guest) = guests.recv().await
        {
            return guest;
        }
        let Some(tcp) = &self.tcp else {
            return std::future::pending().await;
        };
        loop {
            match tcp.accept().await {
                Ok((stream, address)) => return (Caller::Tcp(stream, address), address),
                Err(_) => sleep(ACCEPT_PAUSE).await,
            }
        }
    }
}

/// Makes the handshakes of carriers, and checks their origins.
pub(super) struct Gate {
    origins: Origins,
    /// What a page that has the invite puts in its URL.
    query: String,
    /// Each is there if its transport is taken.
    tls: Option<TlsAcceptor>,
    rotation: Option<Arc<Rotation>>,
    turning_away: Arc<Semaphore>,
}

impl Gate {
    pub(super) fn new(reception: &Reception, transports: &[TransportKind]) -> io::Result<Self> {
        let certificate = &reception.certificate;
        let tls = || {
            let certificate = Arc::new(SingleCertAndKey::from(certificate.key.clone()));
            config::server_tls(certificate, &[websocket::ALPN]).map(|it| Arc::new(it).into())
        };
        let rotation = || Rotation::new(certificate.key.clone()).map(Arc::new);
        reception
            .origins
            .check()
            .map_err(|it| io::Error::new(io::ErrorKind::InvalidInput, it))?;
        Ok(Self {
            origins: reception.origins.clone(),
            query: key_query(certificate.fingerprint()),
            tls: transports
                .contains(&TransportKind::WebSocket)
                .then(tls)
                .transpose()?,
            rotation: transports
                .contains(&TransportKind::WebTransport)
                .then(rotation)
                .transpose()?,
            turning_away: Arc::new(Semaphore::new(MAX_TURNED_AWAY)),
        })
    }

    pub(super) fn takes_websockets(&self) -> bool {
        self.tls.is_some()
    }

    /// TLS for WebTransport and these `other` protocols, if that is taken.
    pub(super) fn webtransport_tls(
        &self,
        other: &[&[u8]],
    ) -> Option<io::Result<rustls::ServerConfig>> {
        let protocols = [other, &[webtransport::ALPN]].concat();
        Some(config::server_tls(self.rotation.clone()?, &protocols))
    }

    pub(super) fn hashes(&self) -> Vec<CertificateHash> {
        self.rotation.iter().flat_map(|it| it.hashes()).collect()
    }

    pub(super) async fn open(&self, caller: Caller) -> io::Result<Carrier> {
        match (caller, &self.tls) {
            (Caller::Guest(carrier), _) => Ok(carrier),
            (Caller::Tcp(stream, address), Some(tls)) => {
                let is_near = is_near(address, Some(stream.local_addr()?.ip()));
                self.screen(websocket::accept(stream, tls).await?, is_near)
                    .await
            }
            (Caller::Tcp(..), None) => Err(io::ErrorKind::Unsupported.into()),
        }
    }

    pub(super) async fn open_webtransport(
        &self,
        connection: quinn::Connection,
    ) -> io::Result<Carrier> {
        let is_near = is_near(connection.remote_address(), connection.local_ip());
        self.screen(webtransport::accept(connection).await?, is_near)
            .await
    }

    /// A browser hides an HTTP status from its page, so a refusal has to be a packet.
    async fn screen(
        &self,
        (carrier, request): (Carrier, Request),
        is_near: bool,
    ) -> io::Result<Carrier> {
        let has_invite = request.query.as_ref() == Some(&self.query);
        match request.origin {
            Some(origin) if !self.origins.allow(&origin, is_near && !has_invite) => {
                tracing::info!(?origin, "a page was refused for its origin");
                let _ = timeout(REFUSAL_TIME, carrier.refuse(Refusal::Origin)).await;
                Err(io::ErrorKind::PermissionDenied.into())
            }
            _ => Ok(carrier),
        }
    }
}

/// What the HTTP request of a carrier said.
#[derive(Default)]
struct Request {
    /// Only a browser sends one.
    origin: Option<String>,
    query: Option<String>,
}

/// Tells a caller that its address has too many connections.
pub(super) fn turn_away(porch: Arc<Porch>, caller: Caller) {
    if let Ok(permit) = porch.web.turning_away.clone().try_acquire_owned() {
        tokio::spawn(timeout(REFUSAL_TIME, async move {
            if let Ok(carrier) = porch.web.open(caller).await {
                carrier.refuse(Refusal::TooManyConnections).await;
            }
            drop(permit);
        }));
    }
}
