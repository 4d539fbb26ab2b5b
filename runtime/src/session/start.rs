//! The ways to start a session, and the transports that each one gets.

use std::{io, marker::PhantomData, sync::Arc, time::Duration};

use thiserror::Error;

use super::{Config, Endpoints, client::Client, features, server::Server};
use crate::{
    transport::{Link, SimNetwork, Transport, TransportLimits},
    world::{Game, GameCode, Session, TypeInfo, World},
};

/// Why a session could not start.
#[derive(Debug, Error)]
#[non_exhaustive]
pub enum StartError {
    /// The address in [`Config::listen`] is not one of this machine's, or its port is taken.
    #[error("cannot listen on {address}: {cause}")]
    Listen {
        /// The address, as it was given.
        address: String,
        /// What the system said.
        cause: io::Error,
    },
    /// The system gave no thread or no random numbers for the connection.
    #[error("cannot start the connection: {0}")]
    Connect(io::Error),
}

/// What a session is made from, once it has its transports.
pub(crate) struct SessionBuilder<G> {
    code: Arc<GameCode>,
    config: Config,
    seed: u64,
    game: PhantomData<fn() -> G>,
}

impl<G: Game> SessionBuilder<G> {
    pub(crate) fn new(mut config: Config) -> Self {
        Self {
            code: Arc::new(G::register().finish()),
            seed: config.settle_seed(),
            config,
            game: PhantomData,
        }
    }

    pub(crate) fn server_limits(&self) -> TransportLimits {
        self.code.registry.server_limits()
    }

    pub(crate) fn client_limits(&self) -> TransportLimits {
        self.code.registry.client_limits()
    }

    /// A server with its own player on a link in memory. Others join through `transport`.
    pub(crate) fn host(self, game: G, transport: Option<Box<dyn Transport>>) -> Session<G> {
        let network = SimNetwork::new(self.seed);
        let mut server = self.make_server(game);
        server.add_transport(Box::new(network.listen(self.server_limits())), true);
        if let Some(transport) = transport {
            server.add_transport(transport, false);
        }
        let (own, id) = network.connect(self.config.link.clone(), self.client_limits());
        let client = self.make_client(self.config.without_timeouts(), Box::new(own));
        Self::session(Some(server), Some(client), move |link| {
            network.set_link(id, link)
        })
    }

    pub(crate) fn server(
        self,
        game: G,
        transport: Box<dyn Transport>,
        set_link: impl Fn(Link) + Send + Sync + 'static,
    ) -> Session<G> {
        let mut server = self.make_server(game);
        server.add_transport(transport, false);
        Self::session(Some(server), None, set_link)
    }

    pub(crate) fn client(
        self,
        transport: Box<dyn Transport>,
        set_link: impl Fn(Link) + Send + Sync + 'static,
    ) -> Session<G> {
        let client = self.make_client(self.config.clone(), transport);
        Self::session(None, Some(client), set_link)
    }

    fn make_server(&self, game: G) -> Server {
        const { TypeInfo::can_serve(G::ENTITIES) };
        let world = World::for_server(self.code.clone(), game, self.seed);
        Server::new(world, self.config.clone())
    }

    fn make_client(&self, config: Config, transport: Box<dyn Transport>) -> Client {
        Client::new(World::for_client(self.code.clone()), config, transport)
    }

    fn session(
        server: Option<Server>,
        client: Option<Client>,
        set_link: impl Fn(Link) + Send + Sync + 'static,
    ) -> Session<G> {
        let ends = Endpoints {
            server,
            client,
            set_link: Box::new(set_link),
            address: None,
            #[cfg(feature = "quic")]
            host_info: None,
            epoch: None,
            now: Duration::ZERO,
        };
        Session {
            driver: Box::new(ends),
            features: features::for_machine(),
            game: PhantomData,
        }
    }
}

impl<G: Game> Session<G> {
    /// A game for one player, with no socket and no thread. It runs exactly as a host does.
    pub fn offline(game: G, mut config: Config) -> Self {
        // There is nobody else whose game a panic could cost.
        config.contain_panics.get_or_insert(false);
        SessionBuilder::new(config).host(game, None)
    }
}

#[cfg(feature = "quic")]
mod quic {
    use std::net::SocketAddr;

    use super::{Config, Game, Link, Session, SessionBuilder, StartError, io};
    use crate::{
        session::host_info::{HostInfo, Lobby},
        transport::{Certificate, QuicTransport, Reception, Route},
    };

    impl<G: Game> Session<G> {
        /// A server that others can join, with a player on this machine. It listens, or opens a
        /// lobby if it has a [`relay`](Config::relay).
        ///
        /// # Errors
        ///
        /// If the port cannot be opened.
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
        /// If the port cannot be opened.
        pub fn server(game: G, config: Config) -> Result<Self, StartError> {
            let builder = SessionBuilder::new(config);
            let (transport, address, host_info) = builder.open(builder.config.link.clone())?;
            let control = transport.link_control();
            let mut session =
                builder.server(game, Box::new(transport), move |link| control.set(link));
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
            let (config, online) = (&builder.config, &builder.config.online);
            let authorities = online.authorities.as_ref();
            let route = Route::parse(&address.to_string(), &online.relays, authorities);
            let has_secret =
                online.credentials.token.is_some() && !online.token_to_unverified_servers;
            let route = route.map(|route| if has_secret { route.guarded() } else { route });
            // A silent relay is found out before the session's own time is up, so that it is named.
            let patience = config.join_timeout / 10 * 9;
            let (limits, link) = (builder.client_limits(), config.link.clone());
            let transport = QuicTransport::connect(route, patience, limits, link, builder.seed)
                .map_err(StartError::Connect)?;
            let control = transport.link_control();
            Ok(builder.client(Box::new(transport), move |link| control.set(link)))
        }
    }

    impl<G: Game> SessionBuilder<G> {
        /// Listens, or asks the relay for a lobby.
        fn open(
            &self,
            link: Link,
        ) -> Result<(QuicTransport, Option<SocketAddr>, HostInfo), StartError> {
            let (online, patience, seed) =
                (&self.config.online, self.config.join_timeout, self.seed);
            let certificate = (online.certificate.clone())
                .map_or_else(Certificate::self_signed, Ok)
                .map_err(|error| StartError::Connect(io::Error::other(error)))?;
            let (limits, fingerprint) = (self.server_limits(), certificate.fingerprint());
            let reception = Reception {
                certificate,
                connections_per_address: online.connections_per_address,
            };
            let (transport, address, lobby) = match online.relays.for_host() {
                Some((relay, region)) => {
                    let name = relay.address.clone();
                    let (transport, watch) =
                        QuicTransport::host(relay, patience, &reception, limits, link, seed)
                            .map_err(StartError::Connect)?;
                    (transport, None, Some(Lobby::new(name, region, watch)))
                }
                None => {
                    let address = self.config.listen.trim().to_owned();
                    let transport = QuicTransport::listen(&address, &reception, limits, link, seed)
                        .map_err(|cause| StartError::Listen { address, cause })?;
                    let address = transport.local_address();
                    (transport, Some(address), None)
                }
            };
            Ok((transport, address, HostInfo { fingerprint, lobby }))
        }
    }
}
