//! The ways to start a session, and the transports that each one gets.

mod custom;
#[cfg(online)]
mod online;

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
            #[cfg(online)]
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
