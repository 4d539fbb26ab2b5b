//! Opens a client's connection.

#[cfg(web)]
mod tunnels;

use std::{
    io,
    net::SocketAddr,
    sync::{Arc, OnceLock},
    time::Duration,
};

use quinn::{Connection, ConnectionError, Endpoint, TransportErrorCode};
use rustls::pki_types::CertificateDer;
use tokio::{
    sync::mpsc,
    task::JoinSet,
    time::{Instant, MissedTickBehavior, interval, sleep, timeout},
};

#[cfg(web)]
pub(super) use self::tunnels::{FALLBACK_DELAY, fallback_delay};
use super::{
    config, connection,
    entrance::HANDSHAKE_TIMEOUT,
    mailbox::{Commands, Mailbox},
    membership::{Applicant, Membership, Role},
    relay_socket::{RelaySocket, Tunnelled, member_address},
    route::Route,
    socket,
    trust::Trust,
    worker::Shared,
};
use crate::transport::{
    CloseReason, DISCONNECT_GRACE, Fingerprint, Incoming, TransportKind,
    address::{check_form, reachable},
    invite::{Path, UNVERIFIED, WRONG_KEY},
    random,
    relay_packet::{
        KEEP_ALIVE, LOBBY_ENDED, OTHER_HOST, Packet, Pass, QUIC_BIT, RETRY, Refusal, Seat, SeatKey,
    },
};

pub(super) const NO_TRANSPORT: &str = "`Config::transports` leaves none that this build has";

/// The head start that each of a name's addresses has over the next.
const STAGGER: Duration = Duration::from_millis(100);

/// How many of a name's addresses are tried.
const MAX_ADDRESSES: usize = 16;

/// How often a new handshake starts beside the unfinished ones, which repeat ever more slowly.
const ATTEMPT_INTERVAL: Duration = Duration::from_millis(1500);

/// The QUIC error codes that carry a TLS alert.
const TLS_ALERTS: std::ops::Range<u64> = 0x100..0x200;

/// Those of the alerts that reject a certificate, or the signature made with it.
const CERTIFICATE_ALERTS: [u64; 8] = [42, 43, 44, 45, 46, 48, 49, 51];

/// A connection to open, and the queues that it will use.
pub(super) type Order = (Arc<Mailbox>, Commands);

/// A connection whose handshake is over, and the key that its server has proved.
enum Dialed {
    Quic(Connection),
    #[cfg(web)]
    Tunnel(Box<super::web::CarriedTunnel>, Option<Fingerprint>),
}

/// What a client's connections have in common.
pub(super) struct Memory {
    /// The key of the server that the first one reached.
    server: OnceLock<Fingerprint>,
    seat: SeatKey,
    pass: OnceLock<Pass>,
}

impl Memory {
    pub(super) fn new(pass: Option<Pass>) -> io::Result<Self> {
        Ok(Self {
            server: OnceLock::new(),
            seat: random()?,
            pass: pass.map_or_else(OnceLock::new, OnceLock::from),
        })
    }
}

/// Opens a client's connections, racing a name's addresses as Happy Eyeballs (RFC 8305) does.
#[derive(Clone)]
pub(super) struct Dialer {
    pub(super) route: Route,
    pub(super) transports: Vec<TransportKind>,
    /// How long a relay may take to answer.
    pub(super) patience: Duration,
    pub(super) memory: Arc<Memory>,
    pub(super) shared: Shared,
}

impl Dialer {
    /// Runs a connection for each order, until the stop signal and then until all have closed.
    pub(super) async fn serve(self, mut orders: mpsc::UnboundedReceiver<Order>) {
        let mut connections = JoinSet::new();
        loop {
            tokio::select! {
                biased;
                () = self.shared.stop.wait() => break,
                Some(_) = connections.join_next() => {}
                Some(order) = orders.recv() => drop(connections.spawn(self.clone().run(order))),
            }
        }
        while connections.join_next().await.is_some() {}
    }

    async fn run(mut self, (mailbox, mut commands): Order) {
        // The last connection may linger, on a socket of its own.
        self.shared.shortcuts = self.shared.shortcuts.map(|_| Arc::default());
        // A redial hands over a ticket, which is for the server that issued it and no other.
        if let Some(&key) = self.memory.server.get()
            && !matches!(self.route.trust, Trust::Pinned(_))
        {
            self.route.trust = Trust::Remembered(key);
        }
        let outcome = tokio::select! {
            biased;
            () = self.shared.stop.wait() => return,
            // The only command before the opening is to close.
            _ = commands.recv() => return,
            outcome = self.open(mailbox.id.0 as u32) => outcome,
        };
        let (connection, membership) = match outcome {
            Ok(opened) => opened,
            Err(close_reason) => return mailbox.push(Incoming::Closed(close_reason)),
        };
        let key = match &connection {
            Dialed::Quic(connection) => server_key(connection),
            #[cfg(web)]
            Dialed::Tunnel(_, key) => *key,
        };
        let Some(key) = key else {
            let cause = "its certificate is unreadable".to_owned();
            return mailbox.push(Incoming::Closed(CloseReason::Untrusted(cause)));
        };
        self.memory.server.get_or_init(|| key);
        if let (Some(shortcuts), Some(_)) = (self.shared.shortcuts.clone(), &membership) {
            mailbox.shortcut.get_or_init(|| (shortcuts, 0));
        }
        let running = async {
            match connection {
                Dialed::Quic(it) => {
                    connection::run(it, mailbox.clone(), commands, self.shared).await
                }
                #[cfg(web)]
                Dialed::Tunnel(it, _) => it.run(mailbox.clone(), commands).await,
            }
        };
        let Some(mut membership) = membership else {
            return running.await;
        };
        mailbox.kind.get_or_init(|| membership.socket.kind());
        tokio::select! {
            biased;
            () = running => {}
            reason = eviction(&mut membership, &mailbox) => mailbox.push(Incoming::Closed(reason)),
        }
    }

    /// Opens the client's connection of this number.
    async fn open(&self, number: u32) -> Result<(Dialed, Option<Membership>), CloseReason> {
        let is_loopback_only = matches!(self.route.trust, Trust::Loopback);
        let (relay, letters) = match &self.route.path {
            Path::Direct(address) => {
                let mut servers = resolve(address).await?;
                servers.retain(|server| !is_loopback_only || server.ip().is_loopback());
                if servers.is_empty() {
                    return Err(CloseReason::Untrusted(UNVERIFIED.into()));
                }
                let quic = async {
                    match self.transports.contains(&TransportKind::Quic) {
                        true => self.race(servers.clone()).await.map(Dialed::Quic),
                        false => Err(CloseReason::Unreachable(NO_TRANSPORT.into())),
                    }
                };
                #[cfg(web)]
                let quic = self.with_fallback(quic, address, &servers);
                return Ok((quic.await?, None));
            }
            // Even a relay on this machine may have a stranger's lobby under that code.
            Path::Relayed(..) if is_loopback_only => {
                return Err(CloseReason::Untrusted(UNVERIFIED.into()));
            }
            Path::Relayed(relay, letters) => (relay.clone(), *letters),
        };
        let seat = Seat {
            key: self.memory.seat,
            connection: number,
            pass: self.memory.pass.get().copied(),
        };
        let (role, ways) = (
            Role::Guest(letters, seat),
            (&self.transports[..], self.patience),
        );
        let (applicant, tunnelled) =
            Applicant::new(relay, role, ways, self.shared.clone()).map_err(lost)?;
        let mut membership = applicant.reach().await?;
        membership.ask().await?;
        if let Some(pass) = membership.seat.pass {
            self.memory.pass.get_or_init(|| pass);
        }
        let (endpoint, socket) = (membership.endpoint.clone(), membership.socket.clone());
        let connection = tokio::select! {
            outcome = self.reach_host(&endpoint, socket, tunnelled) => outcome?,
            close_reason = membership.keep() => return Err(close_reason),
        };
        Ok((connection, Some(membership)))
    }

    /// Tries QUIC, unless the lobby's host says that it is a page.
    async fn reach_host(
        &self,
        endpoint: &Endpoint,
        socket: Arc<RelaySocket>,
        mut tunnelled: Tunnelled,
    ) -> Result<Dialed, CloseReason> {
        // QUIC's first packets are too long for a relay to pass on by WebTransport, so a page may never hear them.
        let probing = async {
            loop {
                sleep(RETRY).await;
                socket.send(Packet::Data {
                    guest: 0,
                    payload: &[QUIC_BIT],
                });
            }
        };
        let is_page = async {
            while (tunnelled.recv().await)
                .is_some_and(|it| Refusal::read(&it.1) != Some(Refusal::NoQuic))
            {}
        };
        tokio::select! {
            outcome = self.keep_trying(endpoint, member_address(0)) => return outcome.map(Dialed::Quic),
            () = is_page => {}
            () = probing => {}
        }
        #[cfg(web)]
        return self
            .reach_page(super::web::through_relay(socket, tunnelled))
            .await;
        #[cfg(not(web))]
        Err(Refusal::NoQuic.reason())
    }

    /// Gives the first connection to any of `servers`, or fails once all have for good.
    pub(super) async fn race(&self, servers: Vec<SocketAddr>) -> Result<Connection, CloseReason> {
        let mut racers = JoinSet::new();
        for (place, server) in (0..).zip(servers) {
            let dialer = self.clone();
            racers.spawn(async move {
                sleep(STAGGER * place).await;
                (server, dialer.try_address(server).await)
            });
        }
        let mut causes = Vec::new();
        while let Some(outcome) = racers.join_next().await {
            match outcome {
                Ok((_, Ok(connection))) => return Ok(connection),
                Ok((server, Err(CloseReason::Lost(cause)))) => {
                    causes.push(format!("{server}: {cause}"))
                }
                Ok((_, Err(close_reason))) => return Err(close_reason),
                Err(panic) => causes.push(panic.to_string()),
            }
        }
        Err(lost(format!("cannot connect to {}", causes.join("; "))))
    }

    async fn try_address(&self, server: SocketAddr) -> Result<Connection, CloseReason> {
        let socket = socket::bind_client(server).and_then(socket::wrap);
        let endpoint = socket.and_then(|socket| socket::endpoint(socket, None, &self.shared));
        self.keep_trying(&endpoint.map_err(lost)?, server).await
    }

    async fn keep_trying(
        &self,
        endpoint: &Endpoint,
        server: SocketAddr,
    ) -> Result<Connection, CloseReason> {
        let config = config::client(self.route.trust.clone(), self.shared.limits).map_err(lost)?;
        let mut attempts = JoinSet::new();
        let mut starts = interval(ATTEMPT_INTERVAL);
        starts.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                Some(outcome) = attempts.join_next() => match outcome {
                    Ok(Ok(Ok(connection))) => return Ok(connection),
                    Ok(Ok(Err(error))) if is_incompatible(&error) => return Err(self.explain(&error)),
                    // While another attempt is under way, that one may be what took the last place.
                    Ok(Ok(Err(error))) if is_refusal(&error) && attempts.is_empty() => {
                        return Err(CloseReason::TooManyConnections);
                    }
                    _ => {}
                },
                _ = starts.tick() => {
                    let attempt = endpoint.connect_with(config.clone(), server, &self.route.name);
                    attempts.spawn(timeout(HANDSHAKE_TIMEOUT, attempt.map_err(lost)?));
                }
            }
        }
    }

    /// The server's certificate has been rejected.
    fn distrust(&self, cause: &dyn ToString) -> CloseReason {
        match self.route.trust {
            Trust::Pinned(_) => CloseReason::Untrusted(WRONG_KEY.into()),
            Trust::Remembered(_) => CloseReason::OtherServer,
            _ => CloseReason::Untrusted(cause.to_string()),
        }
    }

    fn explain(&self, error: &ConnectionError) -> CloseReason {
        match error {
            ConnectionError::TransportError(error)
                if CERTIFICATE_ALERTS.contains(&(u64::from(error.code) & 0xff)) =>
            {
                self.distrust(&error.reason)
            }
            _ => CloseReason::Lost(format!("it is not a compatible server ({error})")),
        }
    }
}

/// Keeps a guest's place, and completes once it has none for good.
async fn eviction(membership: &mut Membership, mailbox: &Mailbox) -> CloseReason {
    let (other_host, mut refused_at) = (CloseReason::Relay(OTHER_HOST.into()), None);
    loop {
        let reason = match refused_at {
            None => membership.keep().await,
            // The relay may have restarted, and the host may take its lobby back.
            Some(_) => {
                membership.rest(RETRY).await;
                match timeout(KEEP_ALIVE, membership.ask()).await {
                    Ok(Ok(_)) => {
                        refused_at = None;
                        continue;
                    }
                    outcome => outcome
                        .ok()
                        .and_then(Result::err)
                        .unwrap_or(CloseReason::NoRelay),
                }
            }
        };
        // What the last host sent may still be waiting for room.
        while reason == other_host && !mailbox.has_room() {
            sleep(STAGGER).await;
        }
        if reason == other_host || mailbox.is_sealed() {
            return reason;
        }
        // A host that left in good order has sent a disconnect message, which says more.
        if refused_at.get_or_insert_with(Instant::now).elapsed() > DISCONNECT_GRACE + STAGGER
            && !mailbox.is_direct()
        {
            return CloseReason::Relay(LOBBY_ENDED.into());
        }
    }
}

fn lost(cause: impl ToString) -> CloseReason {
    CloseReason::Lost(cause.to_string())
}

fn server_key(connection: &Connection) -> Option<Fingerprint> {
    let chain = connection.peer_identity()?;
    let chain: &Vec<CertificateDer<'static>> = chain.downcast_ref()?;
    Fingerprint::of(chain.first()?).ok()
}

fn is_refusal(error: &ConnectionError) -> bool {
    matches!(error, ConnectionError::ConnectionClosed(close)
        if close.error_code == TransportErrorCode::CONNECTION_REFUSED)
}

/// Whether trying again would fail the same way.
fn is_incompatible(error: &ConnectionError) -> bool {
    match error {
        ConnectionError::VersionMismatch => true,
        ConnectionError::ConnectionClosed(close) => TLS_ALERTS.contains(&close.error_code.into()),
        ConnectionError::TransportError(error) => TLS_ALERTS.contains(&error.code.into()),
        _ => false,
    }
}

pub(super) async fn resolve(address: &str) -> Result<Vec<SocketAddr>, CloseReason> {
    let unresolved =
        |cause: &str| CloseReason::Unresolved(format!("cannot resolve `{address}`: {cause}"));
    check_form(address).map_err(unresolved)?;
    let found = tokio::net::lookup_host(address)
        .await
        .map_err(|error| unresolved(&error.to_string()))?;
    let mut servers = Vec::new();
    for server in found.map(reachable) {
        if servers.len() < MAX_ADDRESSES && !servers.contains(&server) {
            servers.push(server);
        }
    }
    if servers.is_empty() {
        return Err(unresolved("the name has no address"));
    }
    Ok(servers)
}
