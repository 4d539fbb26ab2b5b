//! The ways to start a session, and the transports that each one gets.

use std::{io, marker::PhantomData, sync::Arc, time::Duration};

use thiserror::Error;

use super::{
    Config, Session,
    client::Client,
    packet::{client_limits, server_limits},
    server::Server,
};
use crate::{
    transport::{Link, SimNetwork, Transport, TransportLimits},
    world::{Blueprint, Game, World},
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
    /// The system gave no thread for the connection.
    #[error("cannot start the connection: {0}")]
    Connect(io::Error),
}

/// What a session is made from, once it has its transports.
pub(crate) struct Parts<G> {
    blueprint: Arc<Blueprint>,
    config: Config,
    seed: u64,
    game: PhantomData<fn() -> G>,
}

impl<G: Game> Parts<G> {
    pub(crate) fn new(mut config: Config) -> Self {
        Self {
            blueprint: Arc::new(G::register().finish()),
            seed: config.settle_seed(),
            config,
            game: PhantomData,
        }
    }

    pub(crate) fn server_limits(&self) -> TransportLimits {
        server_limits(&self.blueprint)
    }

    pub(crate) fn client_limits(&self) -> TransportLimits {
        client_limits(&self.blueprint)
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
        Self::session(
            None,
            Some(self.make_client(self.config.clone(), transport)),
            set_link,
        )
    }

    fn make_server(&self, game: G) -> Server {
        Server::new(
            World::for_server(self.blueprint.clone(), game, self.seed),
            self.config.clone(),
        )
    }

    fn make_client(&self, config: Config, transport: Box<dyn Transport>) -> Client {
        Client::new(World::for_client(self.blueprint.clone()), config, transport)
    }

    fn session(
        server: Option<Server>,
        client: Option<Client>,
        set_link: impl Fn(Link) + Send + Sync + 'static,
    ) -> Session<G> {
        Session {
            server,
            client,
            set_link: Box::new(set_link),
            address: None,
            epoch: None,
            now: Duration::ZERO,
            #[cfg(feature = "voice")]
            voice: Default::default(),
            game: PhantomData,
        }
    }
}

impl<G: Game> Session<G> {
    /// A game for one player, with no socket and no thread. It runs exactly as a host does.
    pub fn offline(game: G, config: Config) -> Self {
        Parts::new(config).host(game, None)
    }
}

#[cfg(feature = "quic")]
mod quic {
    use std::net::ToSocketAddrs;

    use super::{Config, Game, Link, Parts, Session, StartError, io};
    use crate::transport::QuicTransport;

    impl<G: Game> Session<G> {
        /// A server that others can join, with a player on this machine.
        ///
        /// # Errors
        ///
        /// If the port cannot be opened.
        pub fn host(game: G, config: Config) -> Result<Self, StartError> {
            let parts = Parts::new(config);
            let transport = parts.listen(Link::perfect())?;
            let address = transport.local_address();
            let mut session = parts.host(game, Some(Box::new(transport)));
            session.address = Some(address);
            Ok(session)
        }

        /// A dedicated server, with no player of its own.
        ///
        /// # Errors
        ///
        /// If the port cannot be opened.
        pub fn server(game: G, config: Config) -> Result<Self, StartError> {
            let parts = Parts::new(config);
            let transport = parts.listen(parts.config.link.clone())?;
            let (address, control) = (transport.local_address(), transport.link_control());
            let mut session =
                parts.server(game, Box::new(transport), move |link| control.set(link));
            session.address = Some(address);
            Ok(session)
        }

        /// A client of the server at `host:port`, where the host is a name, an IPv4 address, or an
        /// IPv6 address in brackets.
        ///
        /// It returns at once. Keep calling [`update`](Self::update), and the
        /// [`status`](Self::status) goes from connecting to joined, or to refused with a reason.
        ///
        /// # Errors
        ///
        /// Only if the system is out of threads or files. A bad address is a reason for refusal.
        pub fn join(address: impl ToString, config: Config) -> Result<Self, StartError> {
            let parts = Parts::new(config);
            let (limits, link) = (parts.client_limits(), parts.config.link.clone());
            let transport =
                QuicTransport::connect(address.to_string().trim(), limits, link, parts.seed)
                    .map_err(StartError::Connect)?;
            let control = transport.link_control();
            Ok(parts.client(Box::new(transport), move |link| control.set(link)))
        }
    }

    impl<G: Game> Parts<G> {
        /// Listens on the first address of the configured name that can be opened.
        fn listen(&self, link: Link) -> Result<QuicTransport, StartError> {
            let address = self.config.listen.trim();
            let opened = address.to_socket_addrs().and_then(|mut candidates| {
                let first = candidates.next().ok_or(io::ErrorKind::AddrNotAvailable)?;
                let listen =
                    |at| QuicTransport::listen(at, self.server_limits(), link.clone(), self.seed);
                listen(first).or_else(|error| match error.kind() {
                    io::ErrorKind::AddrInUse => Err(error),
                    _ => candidates.find_map(|other| listen(other).ok()).ok_or(error),
                })
            });
            let address = address.to_owned();
            opened.map_err(|cause| StartError::Listen { address, cause })
        }
    }
}
