//! Sessions over the network: on sockets, or in a page.

use std::{io, net::SocketAddr, time::Duration};

use super::{Config, Game, Link, Session, SessionBuilder, StartError};
use crate::session::host_info::{HostInfo, Lobby};
#[cfg(quic)]
use crate::transport::{Certificate, QuicTransport as Online, Reception, Route, Worker};
#[cfg(page)]
use crate::transport::{Invite, PageSettings, PageTransport as Online, TransportLimits};

impl<G: Game> Session<G> {
    /// A server that others can join, with a player on this machine. It listens, or opens a
    /// lobby if it has a [`relay`](Config::relay).
    ///
    /// # Errors
    ///
    /// If the port cannot be opened. A page has none, and needs a relay.
    pub fn host(game: G, config: Config) -> Result<Self, StartError> {
        let builder = SessionBuilder::new(config);
        let (transport, address, host_info) = builder.open(Link::perfect())?;
        let mut session = builder.host(game, Some(Box::new(transport)));
        let ends = session.ends_mut();
        (ends.address, ends.host_info) = (address, Some(host_info));
        Ok(session)
    }

    /// A dedicated server, with no player of its own.
    ///
    /// # Errors
    ///
    /// If the port cannot be opened. A page has none, and needs a relay.
    pub fn server(game: G, config: Config) -> Result<Self, StartError> {
        let builder = SessionBuilder::new(config);
        let (transport, address, host_info) = builder.open(builder.config.link.clone())?;
        let control = transport.link_control();
        let mut session = builder.server(game, Box::new(transport), move |link| control.set(link));
        let ends = session.ends_mut();
        (ends.address, ends.host_info) = (address, Some(host_info));
        Ok(session)
    }

    /// A client of the server at `address`, which is one of these:
    ///
    /// - `host:port`, where the host is a name, an IPv4 address, or an IPv6 address in brackets.
    /// - `relay://host:port/CODE`, where the port may be left out.
    /// - A [`LobbyCode`](crate::LobbyCode) alone, given a [`relay`](Config::relay) or
    ///   [regions](Config::region).
    /// - Any of those and then `#FINGERPRINT`, as in an [`invite`](Self::invite).
    ///
    /// It returns at once. Keep calling [`update`](Self::update), and the
    /// [`status`](Self::status) goes from connecting to joined, or to refused with a reason.
    ///
    /// # Errors
    ///
    /// Only if the system is out of threads or files. A bad address is a reason for refusal.
    pub fn join(address: impl ToString, config: Config) -> Result<Self, StartError> {
        let builder = SessionBuilder::new(config);
        let transport = builder
            .dial(&address.to_string())
            .map_err(StartError::Connect)?;
        let control = transport.link_control();
        Ok(builder.client(Box::new(transport), move |link| control.set(link)))
    }
}

impl<G: Game> SessionBuilder<G> {
    /// How long a client gives a relay or a browser. It fails before the session's own time is up, so that it can name the cause.
    fn patience(&self) -> Duration {
        self.config.join_timeout / 10 * 9
    }

    fn guards_token(&self) -> bool {
        let online = &self.config.online;
        online.credentials.token.is_some() && !online.token_to_unverified_servers
    }
}

#[cfg(quic)]
impl<G: Game> SessionBuilder<G> {
    fn dial(&self, address: &str) -> io::Result<Online> {
        let online = &self.config.online;
        let route = Route::parse(address, &online.relays, online.authorities.as_ref());
        let route = route.map(|route| {
            if self.guards_token() {
                route.guarded()
            } else {
                route
            }
        });
        let (ways, link) = (
            (&online.transports[..], self.patience()),
            self.config.link.clone(),
        );
        let worker = match &online.shared_worker {
            Some(shared) => shared.guest()?,
            None => Worker::new()?,
        };
        Online::connect(worker, route, ways, self.client_limits(), link, self.seed)
    }

    /// Listens, or asks the relay for a lobby.
    fn open(&self, link: Link) -> Result<(Online, Option<SocketAddr>, HostInfo), StartError> {
        let (online, patience, seed) = (&self.config.online, self.config.join_timeout, self.seed);
        let certificate = (online.certificate.clone())
            .map_or_else(Certificate::self_signed, Ok)
            .map_err(|error| StartError::Connect(io::Error::other(error)))?;
        let limits = self.server_limits();
        let reception = Reception {
            certificate,
            connections_per_address: online.connections_per_address,
            caps_loopback: online.caps_loopback,
            transports: online.transports.clone(),
            #[cfg(web)]
            origins: online.origins.clone(),
        };
        let (transport, address, lobby) = match online.relays.for_host() {
            Some((relay, region)) => {
                let name = relay.address.clone();
                let (transport, watch) =
                    Online::host(relay, patience, &reception, limits, link, seed)
                        .map_err(StartError::Connect)?;
                (transport, None, Some(Lobby::new(name, region, watch)))
            }
            None => {
                let address = self.config.listen.trim().to_owned();
                let transport = Online::listen(&address, &reception, limits, link, seed)
                    .map_err(|cause| StartError::Listen { address, cause })?;
                let address = transport.local_address();
                (transport, Some(address), None)
            }
        };
        let pins = Box::new(transport.pins());
        let transport = transport.with_pool(self.config.pool.clone());
        Ok((transport, address, HostInfo { pins, lobby }))
    }
}

#[cfg(page)]
impl<G: Game> SessionBuilder<G> {
    fn dial(&self, address: &str) -> io::Result<Online> {
        let invite = Invite::parse(address, &self.config.online.relays);
        Online::connect(
            invite,
            self.settings(self.client_limits(), self.config.link.clone()),
        )
    }

    fn open(&self, link: Link) -> Result<(Online, Option<SocketAddr>, HostInfo), StartError> {
        let (relay, region) =
            self.config
                .online
                .relays
                .for_host()
                .ok_or_else(|| StartError::Listen {
                    address: self.config.listen.clone(),
                    cause: io::Error::new(
                        io::ErrorKind::Unsupported,
                        "a page has no port; host through a `Config::relay`",
                    ),
                })?;
        let name = relay.address.clone();
        let (transport, pins, watch) =
            Online::host(relay, self.settings(self.server_limits(), link))
                .map_err(StartError::Connect)?;
        let (pins, lobby) = (
            Box::new(move || pins.clone()),
            Some(Lobby::new(name, region, watch)),
        );
        Ok((transport, None, HostInfo { pins, lobby }))
    }

    fn settings(&self, limits: TransportLimits, link: Link) -> PageSettings {
        let online = &self.config.online;
        PageSettings {
            limits,
            link,
            seed: self.seed,
            transports: online.transports.clone(),
            patience: self.patience(),
            guards_token: self.guards_token(),
            needs_certificate: online.authorities.is_some(),
            connections_per_address: online.connections_per_address,
            runs_while_hidden: online.runs_while_hidden,
        }
    }
}
