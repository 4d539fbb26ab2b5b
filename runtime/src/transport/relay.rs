//! A server that lets players behind routers reach each other by a lobby code.
//!
//! A relay keeps lobbies, and forwards the UDP packets of QUIC connections that run from each guest
//! to the host. It cannot read them, and it never tells one player another's address. The
//! `tickwire relay` command runs one; [`Relay`] runs one inside a program of your own.
//!
//! A game uses it through [`Config::relay`](crate::Config::relay).

mod config;
mod gate;
pub(super) mod packet;
mod serve;
mod shaper;
mod switch;

#[cfg(test)]
mod tests;

use std::{
    io,
    net::{Ipv6Addr, SocketAddr},
    sync::{Arc, Mutex},
    time::Duration,
};

pub use self::config::RelayConfig;
pub(crate) use self::switch::Switch;
use super::{
    lock,
    quic::{self, Worker},
};

/// The port of a relay whose address names none.
pub const DEFAULT_PORT: u16 = 7788;

/// A relay's `host` or `host:port`, as `host:port`.
pub(crate) fn with_default_port(address: &str) -> String {
    if address.parse::<Ipv6Addr>().is_ok() {
        format!("[{address}]:{DEFAULT_PORT}")
    } else if address.ends_with(']') || !address.contains(':') {
        format!("{address}:{DEFAULT_PORT}")
    } else {
        address.to_owned()
    }
}

/// What a relay holds now, and has done since it started.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct RelayStats {
    /// The open lobbies.
    pub lobbies: usize,
    /// The guests in them.
    pub guests: usize,
    /// The packets forwarded.
    pub packets: u64,
    /// Their bytes, without UDP or IP headers.
    pub bytes: u64,
    /// Packets dropped because too much was already waiting for a bandwidth limit.
    pub throttled: u64,
    /// Packets dropped for being malformed, or not from a member's validated address.
    pub rejected: u64,
    /// Requests to host or join that were refused.
    pub refusals: u64,
    /// How long the relay had been running when it made these counts.
    pub uptime: Duration,
}

/// A running relay, on a thread of its own. Dropping it stops it, and frees the port.
#[derive(Debug)]
pub struct Relay {
    address: SocketAddr,
    stats: Arc<Mutex<RelayStats>>,
    _worker: Worker,
}

impl Relay {
    /// Opens the port, and starts to serve.
    ///
    /// # Errors
    ///
    /// If the port cannot be opened, or the system gives no thread.
    pub fn start(config: RelayConfig) -> io::Result<Self> {
        let socket = quic::bind_named(&config.listen)?;
        let (address, stats) = (socket.local_addr()?, Arc::<Mutex<_>>::default());
        let mut worker = Worker::new()?;
        let socket = worker.enter(|| quic::wrap(socket))?;
        let serving = serve::serve(socket, Switch::new(config, quic::random()?), stats.clone());
        let stop = worker.stop_signal();
        worker.start_as("tickwire-relay", async move {
            tokio::select! {
                biased;
                () = stop.wait() => {}
                () = serving => {}
            }
        })?;
        Ok(Self {
            address,
            stats,
            _worker: worker,
        })
    }

    /// The address that it listens on.
    pub fn local_address(&self) -> SocketAddr {
        self.address
    }

    /// Its counts, which are up to a tenth of a second old.
    pub fn stats(&self) -> RelayStats {
        lock(&self.stats).clone()
    }
}
