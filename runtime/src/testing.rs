//! Whole sessions in one process, in virtual time, over a seeded link.
//!
//! A [`Sim`] is a server and its clients, stepped together. A minute of play takes milliseconds,
//! and the same seed gives the same packets every time. For anything else, such as clients whose
//! clocks drift or that run another game, make sessions on a [`Network`] and update them yourself.

mod compare;
mod lock;
mod network;
#[cfg(feature = "cli")]
#[doc(hidden)]
pub mod parsers;
#[cfg(quic)]
mod relay;

use std::{fmt, time::Duration};

#[cfg(quic)]
pub use self::relay::{SimRelay, Uplink};
pub use self::{
    compare::differences,
    lock::{check_lock, lock_file},
    network::{Line, Network, Packet, PacketKind},
};
pub use crate::transport::{Direction, Verdict};
use crate::{
    Config, Game, Link, Start,
    protocol::PeerId,
    world::{Session, Status},
};

/// How long [`Sim::run_until`] and its kin wait, in virtual time.
const PATIENCE: Duration = Duration::from_secs(60);

fn tick_of<G: Game>(server: &Session<G>) -> Duration {
    Duration::from_nanos(1_000_000_000_u64.div_ceil(server.world().tick_rate().into()))
}

/// A server and its clients on a simulated network.
///
/// ```
/// use tickwire::{Bare, prelude::*, testing::Sim};
///
/// let mut sim = Sim::new(Bare, 2, Link::bad());
/// sim.clients[0].send(To::All, MessageKind::Reliable, "hello")?;
/// sim.run_until(|sim| sim.clients[1].messages().any(|it| it.bytes() == b"hello"));
/// # Ok::<(), tickwire::SendError>(())
/// ```
#[non_exhaustive]
pub struct Sim<G: Game> {
    /// The dedicated server, or the host.
    pub server: Session<G>,
    /// The clients, in the order that they were added.
    pub clients: Vec<Session<G>>,
    /// Each client's connection.
    pub lines: Vec<Line>,
    /// The virtual time of one [`step`](Self::step). It starts as the length of a tick.
    pub frame: Duration,
    network: Network,
}

impl<G: Game> Sim<G> {
    /// A dedicated server, and `clients` clients that have joined it, each over its own `link`.
    pub fn new(game: impl Start<Game = G>, clients: usize, link: Link) -> Self {
        let mut sim = Self::dedicated(game, Config::default().max_clients(0));
        // With no clients it takes no step, and its first hooks must still have run.
        sim.server.update_at(sim.network.now());
        for _ in 0..clients {
            sim.connect(Config::default().link(link.clone()));
        }
        sim.run_until(|sim| sim.clients.iter().all(|it| it.status() == Status::Joined));
        sim
    }

    /// A dedicated server with no clients yet. The configured seed, or else 0, seeds every link.
    ///
    /// As on a real server, no hook runs before the first step, so insert its resources now.
    pub fn dedicated(game: impl Start<Game = G>, config: Config) -> Self {
        let network = Network::new(config.seed.unwrap_or(0));
        Self::around(network.server(game, config), network)
    }

    /// A host with no other clients yet. The configured seed, or else 0, seeds every link.
    pub fn hosted(game: impl Start<Game = G>, config: Config) -> Self {
        let network = Network::new(config.seed.unwrap_or(0));
        Self::around(network.host(game, config), network)
    }

    fn around(mut server: Session<G>, network: Network) -> Self {
        server.start_clock(network.now());
        Self {
            frame: tick_of(&server),
            server,
            clients: Vec::new(),
            lines: Vec::new(),
            network,
        }
    }

    /// Adds a client that starts to connect, over the configured link. Returns its index.
    pub fn connect(&mut self, config: Config) -> usize {
        let (client, line) = self.network.join(config);
        self.clients.push(client);
        self.lines.push(line);
        self.clients.len() - 1
    }

    /// Adds a client, and runs until it has joined. Returns its index.
    ///
    /// # Panics
    ///
    /// If it is refused.
    #[track_caller]
    pub fn join(&mut self, link: Link) -> usize {
        let index = self.connect(Config::default().link(link));
        self.run_until(|sim| sim.clients[index].status() != Status::Connecting);
        assert_eq!(self.clients[index].status(), Status::Joined);
        index
    }

    /// [Stops the server for a restart](Session::stop_for_restart), starts a dedicated one in its place, and runs until
    /// no client is still resuming.
    #[track_caller]
    pub fn restart(&mut self, game: impl Start<Game = G>, config: Config) {
        self.server.stop_for_restart();
        self.run_until(|sim| sim.clients.iter().all(|it| it.status() != Status::Joined));
        let steps_by_ticks = self.frame == tick_of(&self.server);
        self.server = self.network.server(game, config);
        if steps_by_ticks {
            self.frame = tick_of(&self.server);
        }
        self.step();
        self.run_until(|sim| sim.clients.iter().all(|it| it.status() != Status::Resuming));
    }

    /// A client's peer id.
    ///
    /// # Panics
    ///
    /// If the server has not admitted it.
    #[track_caller]
    pub fn peer(&self, client: usize) -> PeerId {
        self.clients[client]
            .local_peer()
            .expect("the client has not been admitted")
    }

    /// The network, whose clock is the virtual time.
    pub fn network(&self) -> &Network {
        &self.network
    }

    /// Advances by one frame, and updates the server and then each client.
    pub fn step(&mut self) {
        let now = self.network.advance(self.frame);
        self.server.update_at(now);
        self.clients
            .iter_mut()
            .for_each(|client| client.update_at(now));
        self.network.advance(Duration::ZERO);
    }

    /// Steps through `time`.
    pub fn run(&mut self, time: Duration) {
        let end = self.network.now() + time;
        while self.network.now() < end {
            self.step();
        }
    }

    /// Steps until `is_done`, and returns the virtual time that it took.
    ///
    /// # Panics
    ///
    /// After a virtual minute.
    #[track_caller]
    pub fn run_until(&mut self, mut is_done: impl FnMut(&mut Self) -> bool) -> Duration {
        let start = self.network.now();
        while !is_done(self) {
            assert!(
                self.network.now() - start < PATIENCE,
                "the condition never held"
            );
            self.step();
        }
        self.network.now() - start
    }

    /// Steps until every joined client holds the server's state, and returns the time that it took.
    /// It does not wait for calls that are on their way, or for clients that are still connecting.
    ///
    /// # Panics
    ///
    /// After a virtual minute, with what still differs.
    #[track_caller]
    pub fn converge(&mut self) -> Duration {
        let end = self.network.now() + PATIENCE;
        self.run_until(|sim| {
            let differences = sim.differences();
            let is_late = sim.network.now() >= end && !differences.is_empty();
            assert!(!is_late, "the clients never converged: {differences:#?}");
            differences.is_empty()
        })
    }

    /// How the joined clients, a host's own included, differ from the server now.
    pub fn differences(&self) -> Vec<String> {
        let Some(server) = self.server.server_world() else {
            return Vec::new();
        };
        (self.clients.iter().chain([&self.server]))
            .filter(|session| session.status() == Status::Joined)
            .flat_map(|session| differences(server, session.world()))
            .collect()
    }
}

impl<G: Game> fmt::Debug for Sim<G> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Sim")
            .field("server", &self.server)
            .field("clients", &self.clients)
            .finish_non_exhaustive()
    }
}
