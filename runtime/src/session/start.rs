//! The ways to start a session, and the transports that each one gets.

mod custom;
#[cfg(online)]
pub(super) mod online;
mod origin;

use std::{io, marker::PhantomData, sync::Arc, time::Duration};

use thiserror::Error;

pub use self::origin::Start;
use self::origin::{Origin, Setup};
use super::{Config, Endpoints, SetLink, client::Client, features, server::Server};
use crate::{
    transport::{Link, SimNetwork, Transport, TransportLimits},
    world::{Driver, Game, GameCode, Session, TypeInfo, World},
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
    /// The settings do not go together, or the session is not one that can be opened. The text says which.
    #[error("{0}")]
    Unsupported(&'static str),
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
        check_game::<G>(&config);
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
    pub(crate) fn host(
        self,
        game: impl Start<Game = G>,
        transport: Option<Box<dyn Transport>>,
    ) -> Session<G> {
        let mut server = self.make_server(game);
        let (own, set_link) = link_own_player(&mut server, self.seed);
        if let Some(transport) = transport {
            server.add_transport(transport, false);
        }
        let world = World::for_client(server.world.code.clone());
        let client = Client::new(world, self.config.without_timeouts(), own);
        Self::session(Some(server), Some(client), set_link)
    }

    pub(crate) fn server(
        self,
        game: impl Start<Game = G>,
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
        let client = Client::new(World::for_client(self.code), self.config, transport);
        Self::session(None, Some(client), set_link)
    }

    fn make_server(&self, game: impl Start<Game = G>) -> Server {
        const { TypeInfo::can_serve(G::ENTITIES) };
        let (seeds, mut config) = (
            [self.seed, self.config.pick_private_seed()],
            self.config.clone(),
        );
        let Origin(mut world, autosave) = game.__tickwire_start(Setup {
            code: &self.code,
            seeds,
            config: &mut config,
        });
        config.apply_rates(&mut world);
        Server::new(world, config, autosave)
    }

    pub(super) fn session(
        server: Option<Server>,
        client: Option<Client>,
        set_link: impl Fn(Link) + Send + Sync + 'static,
    ) -> Session<G> {
        let ends = Endpoints {
            server,
            client,
            viewer: None,
            set_link: Box::new(set_link),
            wrap: None,
            #[cfg(quic)]
            migration: None,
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

/// Gives a server the link of its own player, and returns the other end.
pub(super) fn link_own_player(server: &mut Server, seed: u64) -> (Box<dyn Transport>, SetLink) {
    let (network, registry) = (SimNetwork::new(seed), server.world.registry.clone());
    server.add_transport(Box::new(network.listen(registry.server_limits())), true);
    let (own, id) = network.connect(server.config.link.clone(), registry.client_limits());
    (
        Box::new(own),
        Box::new(move |link| network.set_link(id, link)),
    )
}

fn check_game<G: Game>(_config: &Config) {
    #[cfg(quic)]
    assert!(
        _config
            .online
            .migration
            .as_ref()
            .is_none_or(|it| it.game == std::any::TypeId::of::<G>()),
        "`Config::host_migration` was given another game than `{}`",
        G::NAME
    );
}

impl<G: Game> Session<G> {
    /// Has a host part with the players on other machines, who get [`Reason::ServerClosed`](crate::Reason::ServerClosed), and give up
    /// its port or lobby. Its world and its own player go on, as if offline. It may wait up to a second for those messages to get out.
    ///
    /// Returns `false`, and changes nothing, if the session is not a host that others can join.
    pub fn close_to_others(&mut self) -> bool {
        let ends = self.ends_mut();
        let (Some(server), Some(_)) =
            (ends.server.as_mut().filter(|it| it.is_open()), &ends.client)
        else {
            return false;
        };
        server.close_to_others();
        if ends.is_paused() && ends.status() == crate::Status::Resuming {
            ends.client
                .iter_mut()
                .for_each(|it| it.world.mailbox.events.push(crate::Event::Resumed));
        }
        ends.address = None;
        ends.forget_lobby();
        true
    }

    /// A game for one player, with no socket and no thread. It runs exactly as a host does, and may be opened to others later.
    pub fn offline(game: impl Start<Game = G>, mut config: Config) -> Self {
        // There is nobody else whose game a panic could cost.
        config.contain_panics.get_or_insert(false);
        SessionBuilder::new(config).host(game, None)
    }
}
