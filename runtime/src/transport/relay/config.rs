//! A relay's settings.

use std::time::Duration;

use super::DEFAULT_PORT;
use crate::transport::{Certificate, Secret};

/// The settings of a [`Relay`](super::Relay). Start from `RelayConfig::default()`.
///
/// An *address* here is an IPv4 address, or an IPv6 network of 64 bits.
#[derive(Clone, Debug)]
#[must_use]
pub struct RelayConfig {
    pub(crate) listen: String,
    pub(crate) key: Option<Secret>,
    pub(crate) max_lobbies: usize,
    pub(crate) lobbies_per_address: usize,
    pub(crate) guests_per_lobby: usize,
    pub(crate) guesses_per_minute: u32,
    pub(crate) searches_per_minute: u32,
    pub(crate) guest_bandwidth: u64,
    pub(crate) lobby_bandwidth: u64,
    pub(crate) timeout: Duration,
    pub(crate) certificate: Option<Certificate>,
    pub(crate) connections_per_address: usize,
    #[cfg(web)]
    pub(crate) origins: Vec<String>,
}

impl Default for RelayConfig {
    fn default() -> Self {
        Self {
            listen: format!("[::]:{DEFAULT_PORT}"),
            key: None,
            max_lobbies: 4096,
            lobbies_per_address: 16,
            guests_per_lobby: 64,
            guesses_per_minute: 10,
            searches_per_minute: 120,
            guest_bandwidth: 8_000_000,
            lobby_bandwidth: 64_000_000,
            timeout: Duration::from_secs(15),
            certificate: None,
            connections_per_address: 64,
            #[cfg(web)]
            origins: vec!["*".to_owned()],
        }
    }
}

impl RelayConfig {
    /// Far fewer than there are codes, so that a free one is easy to draw and a used one hard to guess.
    pub(crate) const MOST_LOBBIES: usize = 100_000;

    /// Where it listens, as `host:port`. The default, `[::]:7788`, is every address of the machine.
    pub fn listen(mut self, address: impl ToString) -> Self {
        self.listen = address.to_string();
        self
    }

    /// Serves only games that have the same [`Config::relay_key`](crate::Config::relay_key).
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.key = Some(Secret(key.into()));
        self
    }

    /// The most lobbies at once, up to 100,000. The default is 4,096.
    pub fn max_lobbies(mut self, count: usize) -> Self {
        self.max_lobbies = count.min(Self::MOST_LOBBIES);
        self
    }

    /// The most lobbies that one address may host at once. The default is 16.
    pub fn lobbies_per_address(mut self, count: usize) -> Self {
        self.lobbies_per_address = count;
        self
    }

    /// The most guests in one lobby. The default is 64.
    pub fn guests_per_lobby(mut self, count: usize) -> Self {
        self.guests_per_lobby = count;
        self
    }

    /// How many wrong codes an address may try in a minute, and how many wrong keys, at least 1.
    /// Past that it is refused even with a right one. The default is 10.
    pub fn guesses_per_minute(mut self, count: u32) -> Self {
        self.guesses_per_minute = count.max(1);
        self
    }

    /// How many pages of [listed lobbies](crate::discovery) an address may ask for in a minute. The default is 120, and 0 gives out none.
    pub fn searches_per_minute(mut self, count: u32) -> Self {
        self.searches_per_minute = count;
        self
    }

    /// The most that is forwarded for one guest, each way. The excess waits, which slows its sender
    /// down. The default is 8 Mbit/s.
    pub fn guest_bandwidth(mut self, bits_per_second: u64) -> Self {
        self.guest_bandwidth = bits_per_second;
        self
    }

    /// The most that is forwarded for all of a lobby's guests, each way. The default is 64 Mbit/s.
    pub fn lobby_bandwidth(mut self, bits_per_second: u64) -> Self {
        self.lobby_bandwidth = bits_per_second;
        self
    }

    /// How long a silent host or guest is remembered. Each speaks once a second. The default is 15 s.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }
}

#[cfg(web)]
impl RelayConfig {
    /// A real certificate for the relay's name. A page that is served by HTTPS needs one to join by a code alone, or to host.
    pub fn certificate(mut self, certificate: Certificate) -> Self {
        self.certificate = Some(certificate);
        self
    }

    /// The only pages that may connect, written as for [`Config::origins`](crate::Config::origins). The default is all.
    pub fn origins(mut self, origins: impl IntoIterator<Item: ToString>) -> Self {
        self.origins = origins.into_iter().map(|it| it.to_string()).collect();
        self
    }

    /// The most WebSockets and WebTransport sessions from one address. The default is 64, and 0 is no cap.
    pub fn connections_per_address(mut self, count: usize) -> Self {
        self.connections_per_address = count;
        self
    }
}
