//! Opens a client's connection.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use quinn::{ClientConfig, Connection, ConnectionError};
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval, sleep, timeout};

use super::config::SERVER_NAME;
use super::listen::HANDSHAKE_TIMEOUT;
use super::mailbox::{Commands, Mailbox};
use super::worker::Shared;
use super::{connection, socket};
use crate::transport::{Closure, Direction, Incoming};

/// The head start that each of a name's addresses has over the next.
const STAGGER: Duration = Duration::from_millis(100);

/// How many of a name's addresses are tried.
const MAX_ADDRESSES: usize = 16;

/// How often a new handshake starts beside the unfinished ones, which repeat ever more slowly.
const ATTEMPT_INTERVAL: Duration = Duration::from_millis(1500);

/// The QUIC error codes that carry a TLS alert.
const TLS_ALERTS: std::ops::Range<u64> = 0x100..0x200;

#[derive(Clone)]
pub(super) struct Dialer {
    pub(super) config: ClientConfig,
    pub(super) shared: Shared,
    pub(super) seed: u64,
}

impl Dialer {
    /// Connects and runs the connection, until it ends or the stop signal comes.
    pub(super) async fn run(self, address: String, mailbox: Arc<Mailbox>, commands: Commands) {
        let outcome = tokio::select! {
            biased;
            () = self.shared.stop.wait() => return,
            outcome = async { self.race(resolve(&address).await?).await } => outcome,
        };
        match outcome {
            Ok(connection) => connection::run(connection, mailbox, commands, self.shared).await,
            Err(closure) => mailbox.push(Incoming::Closed(closure)),
        }
    }

    /// Gives the first connection to any of `servers`, or fails once all have for good.
    pub(super) async fn race(&self, servers: Vec<SocketAddr>) -> Result<Connection, Closure> {
        let mut racers = JoinSet::new();
        for (place, server) in (0..).zip(servers) {
            let dialer = self.clone();
            racers.spawn(async move {
                sleep(STAGGER * place).await;
                dialer
                    .keep_trying(server)
                    .await
                    .map_err(|cause| format!("{server}: {cause}"))
            });
        }
        let mut causes = Vec::new();
        while let Some(outcome) = racers.join_next().await {
            match outcome.unwrap_or_else(|panic| Err(panic.to_string())) {
                Ok(connection) => return Ok(connection),
                Err(cause) => causes.push(cause),
            }
        }
        Err(Closure::Lost(format!(
            "cannot connect to {}",
            causes.join("; ")
        )))
    }

    async fn keep_trying(
        &self,
        server: SocketAddr,
    ) -> Result<Connection, Box<dyn std::error::Error>> {
        let socket = socket::bind_client(server)?;
        let endpoint = socket::endpoint(socket, None, &self.shared.link, Direction::Up, self.seed)?;
        let mut attempts = JoinSet::new();
        let mut starts = interval(ATTEMPT_INTERVAL);
        starts.set_missed_tick_behavior(MissedTickBehavior::Delay);
        loop {
            tokio::select! {
                biased;
                Some(outcome) = attempts.join_next() => match outcome {
                    Ok(Ok(Ok(connection))) => return Ok(connection),
                    Ok(Ok(Err(error))) if is_incompatible(&error) => {
                        return Err(format!("it is not a compatible server ({error})").into());
                    }
                    _ => {}
                },
                _ = starts.tick() => {
                    let attempt = endpoint.connect_with(self.config.clone(), server, SERVER_NAME)?;
                    attempts.spawn(timeout(HANDSHAKE_TIMEOUT, attempt));
                }
            }
        }
    }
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

async fn resolve(address: &str) -> Result<Vec<SocketAddr>, Closure> {
    let unresolved =
        |cause: &str| Closure::Unresolved(format!("cannot resolve `{address}`: {cause}"));
    let port = address
        .rsplit_once(':')
        .and_then(|(_, port)| port.parse::<u16>().ok());
    if port.is_none_or(|port| port == 0) || address.parse::<IpAddr>().is_ok() {
        return Err(unresolved(
            "write `host:port` or `[IPv6]:port`, with a port from 1 to 65535",
        ));
    }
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

/// Takes a wildcard, as a server on this machine reports its address, to mean loopback.
fn reachable(mut server: SocketAddr) -> SocketAddr {
    server.set_ip(match server.ip().to_canonical() {
        IpAddr::V4(Ipv4Addr::UNSPECIFIED) => Ipv4Addr::LOCALHOST.into(),
        IpAddr::V6(Ipv6Addr::UNSPECIFIED) => Ipv6Addr::LOCALHOST.into(),
        ip => ip,
    });
    server
}
