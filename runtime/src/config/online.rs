//! The settings for relays, certificates, identity and resuming.

use std::time::Duration;

use super::Config;
#[cfg(quic)]
use crate::transport::Certificate;
#[cfg(web)]
use crate::transport::Origins;
#[cfg(online)]
use crate::transport::{Authorities, Relays, TransportKind};
use crate::{
    auth::{Admission, Credentials},
    transport::Secret,
};

#[derive(Clone, Debug)]
pub(crate) struct Online {
    pub(crate) credentials: Credentials,
    pub(crate) admission: Admission,
    pub(crate) resume_grace: Duration,
    #[cfg(online)]
    pub(crate) relays: Relays,
    #[cfg(quic)]
    pub(crate) certificate: Option<Certificate>,
    #[cfg(online)]
    pub(crate) authorities: Option<Authorities>,
    #[cfg(online)]
    pub(crate) token_to_unverified_servers: bool,
    #[cfg(online)]
    pub(crate) connections_per_address: usize,
    #[cfg(quic)]
    pub(crate) caps_loopback: bool,
    #[cfg(quic)]
    pub(crate) shared_worker: Option<crate::transport::SharedWorker>,
    #[cfg(online)]
    pub(crate) transports: Vec<TransportKind>,
    #[cfg(web)]
    pub(crate) origins: Origins,
    #[cfg(feature = "web")]
    pub(crate) runs_while_hidden: bool,
}

#[allow(
    clippy::derivable_impls,
    reason = "only QUIC has a default that is not empty"
)]
impl Default for Online {
    fn default() -> Self {
        Self {
            credentials: Credentials::default(),
            admission: Admission::default(),
            resume_grace: Duration::ZERO,
            #[cfg(online)]
            relays: Relays::default(),
            #[cfg(quic)]
            certificate: None,
            #[cfg(online)]
            authorities: None,
            #[cfg(online)]
            token_to_unverified_servers: false,
            #[cfg(online)]
            connections_per_address: 64,
            #[cfg(quic)]
            caps_loopback: false,
            #[cfg(quic)]
            shared_worker: None,
            #[cfg(online)]
            transports: TransportKind::CHOICES.to_vec(),
            #[cfg(web)]
            origins: Origins::default(),
            #[cfg(feature = "web")]
            runs_while_hidden: true,
        }
    }
}

impl Config {
    /// Has this machine's player claim an id, which the server reports as unverified.
    pub fn claim(mut self, id: impl Into<String>) -> Self {
        self.online.credentials.claim = Some(id.into());
        self
    }

    /// Has this machine's player present a signed token. On a server that checks tokens, its id
    /// takes the place of a claimed one.
    ///
    /// Whoever gets the token can use it until it expires. So it goes only to a server on loopback,
    /// one whose key the invite pins, or one whose certificate passes `trust`. Joining any other
    /// fails with [`Reason::Untrusted`](crate::Reason::Untrusted).
    pub fn token(mut self, token: impl Into<String>) -> Self {
        self.online.credentials.token = Some(Secret(token.into()));
        self
    }

    /// A server's rules for who may join. By default anyone may.
    pub fn admission(mut self, admission: Admission) -> Self {
        self.online.admission = admission;
        self
    }

    /// How long a server keeps the peer id and entities of a player whose link has dropped, while
    /// their session tries to resume. It counts from the [`timeout`](Self::timeout). The default,
    /// zero, keeps nothing.
    pub fn resume_grace(mut self, time: Duration) -> Self {
        self.online.resume_grace = time;
        self
    }
}

#[cfg(online)]
impl Config {
    /// The relay at `host` or `host:port`. A host or server opens a lobby there, and does not
    /// [`listen`](Self::listen). A client asks it for a code that names no relay or region.
    pub fn relay(mut self, address: impl ToString) -> Self {
        self.online.relays.chosen = Some(address.to_string());
        self
    }

    /// Lists the relay of a region. A lobby that is hosted through it gets a code that starts with
    /// `letter`, by which a client with the same list finds it.
    ///
    /// # Panics
    ///
    /// If `letter` is not from A to Z, in either case.
    #[track_caller]
    pub fn region(mut self, letter: char, relay: impl ToString) -> Self {
        assert!(
            letter.is_ascii_alphabetic(),
            "a region's letter is from A to Z"
        );
        (self.online.relays.regions).insert(letter.to_ascii_uppercase(), relay.to_string());
        self
    }

    /// The key that the game's relays require. It is proved, and never sent.
    pub fn relay_key(mut self, key: impl Into<String>) -> Self {
        self.online.relays.key = Some(Secret(key.into()));
        self
    }

    /// A server's certificate. By default it makes a self-signed one each time that it starts.
    #[cfg(quic)]
    pub fn certificate(mut self, certificate: Certificate) -> Self {
        self.online.certificate = Some(certificate);
        self
    }

    /// Has a client refuse a server whose certificate is not from one of these authorities, unless
    /// the invite pins its key. By default a client with no [`token`](Self::token) believes whoever
    /// answers.
    pub fn trust(mut self, authorities: Authorities) -> Self {
        self.online.authorities = Some(authorities);
        self
    }

    /// Whether a client hands its [`token`](Self::token) to a server that it has not verified, as
    /// it may on a network that it trusts. The default is `false`.
    pub fn token_to_unverified_servers(mut self, is_allowed: bool) -> Self {
        self.online.token_to_unverified_servers = is_allowed;
        self
    }

    /// The most connections that a server holds for one address, handshakes included. A further
    /// client gets [`Reason::TooManyConnections`](crate::Reason::TooManyConnections). The default is
    /// 64 for any address but loopback, and 0 is no cap. A cap that you set holds for loopback too.
    ///
    /// An IPv6 network of 64 bits is one address, and one of 48 bits may hold three times as many.
    pub fn connections_per_address(mut self, count: usize) -> Self {
        self.online.connections_per_address = count;
        #[cfg(quic)]
        {
            self.online.caps_loopback = true;
        }
        self
    }

    /// The only transports that a client tries, or that a server takes, of QUIC, WebTransport and WebSocket.
    /// The default is all that the build has. Their order does not matter, since a WebSocket is always last.
    pub fn transports(mut self, kinds: impl IntoIterator<Item = TransportKind>) -> Self {
        self.online.transports = kinds.into_iter().collect();
        self
    }
}

#[cfg(feature = "web")]
impl Config {
    /// The only pages that may connect to a server, as `https://example.com`, `https://*.example.com` or `*`.
    /// One that is malformed keeps the server from starting. Native clients have no origin, and are not affected.
    ///
    /// By default any page may. But a public site that connects from a private address, and so may be
    /// probing its visitor's network, needs the [invite](crate::Session::invite).
    pub fn origins(
        #[cfg_attr(page, expect(unused_mut))] mut self,
        origins: impl IntoIterator<Item: ToString>,
    ) -> Self {
        let _origins = Vec::from_iter(origins.into_iter().map(|it| it.to_string()));
        #[cfg(web)]
        {
            self.online.origins = Origins(Some(_origins));
        }
        self
    }

    /// Whether a page goes on getting its animation frames while its tab is hidden, so that the game's own
    /// loop keeps the session alive. The default is `true`, which wraps `requestAnimationFrame`.
    pub fn runs_while_hidden(mut self, is_on: bool) -> Self {
        self.online.runs_while_hidden = is_on;
        self
    }
}
