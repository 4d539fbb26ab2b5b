//! A server that lets players behind routers reach each other by a lobby code.
//!
//! A relay keeps lobbies, and forwards the UDP packets of QUIC connections that run from each guest
//! to the host. It cannot read them, and it never tells one player another's address. The
//! `tickwire relay` command runs one; [`Relay`] runs one inside a program of your own.
//!
//! A game uses it through [`Config::relay`](crate::Config::relay).

mod bucket;
mod config;
mod gate;
pub(super) mod packet;
mod switch;

#[cfg(test)]
mod tests;

use std::io::{self, ErrorKind};
use std::net::{Ipv6Addr, SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

pub use self::config::RelayConfig;
use self::packet::MAX_PACKET;
pub(crate) use self::switch::Switch;
use super::{lock, quic};

/// The port of a relay whose address names none.
pub const DEFAULT_PORT: u16 = 7788;

/// How often the thread publishes its counts, and looks whether it should stop.
const HOUSEKEEPING: Duration = Duration::from_millis(50);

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
    /// Packets dropped for being over a bandwidth limit.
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
    shared: Arc<Shared>,
    thread: Option<JoinHandle<()>>,
}

#[derive(Debug, Default)]
struct Shared {
    stop: AtomicBool,
    stats: Mutex<RelayStats>,
}

#[expect(clippy::disallowed_methods, reason = "this is the relay's thread")]
impl Relay {
    /// Opens the port, and starts to serve.
    ///
    /// # Errors
    ///
    /// If the port cannot be opened, or the system gives no thread.
    pub fn start(config: RelayConfig) -> io::Result<Self> {
        let socket = quic::bind_named(&config.listen)?;
        socket.set_read_timeout(Some(HOUSEKEEPING))?;
        let (address, shared) = (socket.local_addr()?, Arc::<Shared>::default());
        let (switch, theirs) = (Switch::new(config, quic::random()?), shared.clone());
        let thread = thread::Builder::new()
            .name("tickwire-relay".into())
            .spawn(move || Self::serve(&socket, switch, &theirs))?;
        Ok(Self {
            address,
            shared,
            thread: Some(thread),
        })
    }

    /// The address that it listens on.
    pub fn local_address(&self) -> SocketAddr {
        self.address
    }

    /// Its counts, which are up to a tenth of a second old.
    pub fn stats(&self) -> RelayStats {
        lock(&self.shared.stats).clone()
    }

    fn serve(socket: &UdpSocket, mut switch: Switch, shared: &Shared) {
        let (start, mut housekeeping) = (Instant::now(), Duration::ZERO);
        // One byte more, so that a packet that is too long shows as such.
        let (mut packet, mut out) = ([0; MAX_PACKET + 1], Vec::with_capacity(MAX_PACKET));
        while !shared.stop.load(Ordering::Relaxed) {
            let received = socket.recv_from(&mut packet);
            let now = start.elapsed();
            match received {
                Ok((length, from)) => {
                    if let Some(to) = switch.handle_packet(now, from, &packet[..length], &mut out) {
                        let _ = socket.send_to(&out, to);
                    }
                }
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock) => {}
                // Windows reports an earlier packet's failure here.
                Err(error) => tracing::trace!(%error, "the relay received nothing"),
            }
            if now >= housekeeping {
                housekeeping = now + HOUSEKEEPING;
                switch.handle_time(now);
                *lock(&shared.stats) = switch.stats(now);
            }
        }
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.shared.stop.store(true, Ordering::Relaxed);
        if let Some(thread) = self.thread.take()
            && thread.join().is_err()
        {
            tracing::error!("the relay's thread panicked");
        }
    }
}
