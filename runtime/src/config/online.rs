//! The settings for relays, certificates, identity and resuming.

use std::time::Duration;

use super::Config;
#[cfg(web)]
use crate::transport::Origins;
#[cfg(online)]
use crate::transport::{Authorities, Relays, TransportKind};
use crate::{
    auth::{Admission, Credentials},
    transport::Secret,
};
#[cfg(quic)]
use crate::{
    migration::Plan,
    transport::{Certificate, listing::Listing},
    world::Game,
};

#[derive(Clone, Debug)]
pub(crate) struct Online {
    pub(crate) credentials: Credentials,
    pub(crate) admission: Admission,
    pub(crate) resume_grace: Option<Duration>,
    /// Whether a client offers to take over. It does if it has a plan, and has come through a relay.
    pub(crate) is_heir: bool,
    #[cfg(quic)]
    pub(crate) migration: Option<Plan>,
    #[cfg(quic)]
    pub(crate) migration_bytes_per_second: usize,
    #[cfg(quic)]
    pub(crate) has_direct_links: bool,
    #[cfg(quic)]
    pub(crate) listing: Option<Listing>,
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
            resume_grace: None,
            is_heir: false,
            #[cfg(quic)]
            migration: None,
            #[cfg(quic)]
            migration_bytes_per_second: 64_000,
            #[cfg(quic)]
            has_direct_links: false,
            #[cfg(quic)]
            listing: None,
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
    /// their session tries to resume. It counts from the [`timeout`](Self::timeout). The default
    /// is a minute in a [persistent](crate::save::Persistent) world, and otherwise zero, which keeps nothing.
    pub fn resume_grace(mut self, time: Duration) -> Self {
        self.online.resume_grace = Some(time);
        self
    }
}

#[cfg(online)]
impl Config {
    /// How long a client gives a relay or a browser. It fails before the session's own time is up, so that it can name the cause.
    pub(crate) fn patience(&self) -> Duration {
        self.join_timeout / 10 * 9
    }

    pub(crate) fn guards_token(&self) -> bool {
        self.online.credentials.token.is_some() && !self.online.token_to_unverified_servers
    }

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

#[cfg(quic)]
impl Config {
    /// Lets a session in a [relay](Self::relay)'s lobby outlive its host. Give it to the host, and to each guest who may take over.
    ///
    /// The world passes on as a [save](mod@crate::save), and `game` makes the value whose skipped fields it then has. So this does not
    /// compile if a field that is never sent has no [`#[save]`](macro@crate::save). The default
    /// [`resume_grace`](Self::resume_grace) becomes 30 s.
    ///
    /// A session of another game that is given these settings panics as it starts.
    pub fn host_migration<G: Game>(mut self, game: impl Fn() -> G + Send + Sync + 'static) -> Self {
        self.online
            .resume_grace
            .get_or_insert(Duration::from_secs(30));
        self.online.migration = Some(Plan::new(game));
        self
    }

    /// How fast a host sends its world to each of its two heirs. The default is 64,000, and 0 is no cap. A world that is
    /// larger than this is copied less often than once a second, so more of it is lost if the host is killed.
    pub fn migration_bytes_per_second(mut self, bytes: usize) -> Self {
        self.online.migration_bytes_per_second = bytes;
        self
    }

    /// Whether a lobby's host and a guest try to reach each other past the relay, which **shows each the other's address**.
    /// It takes both of them, and the default is `false`.
    pub fn direct_links(mut self, are_wanted: bool) -> Self {
        self.online.has_direct_links = are_wanted;
        self
    }

    /// Lets anyone [find](crate::discovery) a host or server: on its relay if it has one, and else on the local network, which
    /// takes the `lan` feature. By default it is unlisted.
    pub fn listing(mut self, listing: Listing) -> Self {
        self.online.listing = Some(listing);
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
