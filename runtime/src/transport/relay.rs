//! A server that lets players behind routers reach each other by a lobby code.
//!
//! A relay keeps lobbies, and forwards the packets of encrypted connections that run from each guest
//! to the host. It cannot read them, and it tells one player another's address only if both want a direct link. The
//! `tickwire relay` command runs one; [`Relay`] runs one inside a program of your own.
//!
//! A game uses it through [`Config::relay`](crate::Config::relay).

#[cfg(web)]
mod carriers;
mod config;
mod directory;
mod gate;
mod serve;
mod shaper;
mod sim;
mod succession;
mod switch;

#[cfg(test)]
mod tests;

use std::{
    io,
    net::SocketAddr,
    sync::{Arc, Mutex},
    time::Duration,
};

pub use self::config::RelayConfig;
#[cfg(web)]
pub(super) use self::switch::Leg;
pub(crate) use self::{
    sim::{RelayNetwork, UplinkId},
    switch::Switch,
};
pub use super::address::DEFAULT_PORT;
use super::{
    Certificate, Reception, lock,
    quic::{self, Worker, entrance::Porch},
    random,
};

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
        let porch = Porch::new(&Reception {
            certificate: (config.certificate.clone())
                .map_or_else(Certificate::self_signed, Ok)
                .map_err(io::Error::other)?,
            connections_per_address: config.connections_per_address,
            caps_loopback: true,
            transports: vec![
                super::TransportKind::WebTransport,
                super::TransportKind::WebSocket,
            ],
            #[cfg(web)]
            origins: super::Origins(Some(config.origins.clone())),
        })?;
        let ports = porch.bind(&config.listen)?;
        let (address, stats) = (ports.udp.local_addr()?, Arc::<Mutex<_>>::default());
        let mut worker = Worker::new()?;
        let stop = worker.stop_signal();
        let legs = worker.enter(|| {
            let socket = quic::wrap(ports.udp)?;
            io::Result::Ok(serve::Legs {
                #[cfg(web)]
                carriers: carriers::Carriers::start(
                    (socket.clone(), ports.tcp),
                    porch,
                    stop.clone(),
                    config.timeout,
                )?,
                socket,
            })
        })?;
        let serving = serve::serve(legs, Switch::new(config, random()?), stats.clone());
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
