//! One player and their server, in each of the ways that the two can be arranged.

use std::time::Duration;

use tickwire::{Config, Game, Link, Session, Status, testing::Network};
use tickwire_tests::{SECOND, ms};

/// A player who has joined, and whose clocks have settled.
pub struct Seat<G: Game> {
    pub name: &'static str,
    pub server: Session<G>,
    client: Option<Session<G>>,
    network: Network,
    frame: Duration,
}

impl<G: Game + Default> Seat<G> {
    /// Offline, and then hosted and dedicated behind a clean link of 100 ms.
    pub fn each(frame: Duration, config: &Config) -> [Self; 3] {
        let distant = config.clone().link(Link::perfect().round_trip(ms(100)));
        ["offline", "hosted", "dedicated"].map(|name| {
            let (network, game) = (Network::new(0), G::default());
            let server = match name {
                "offline" => Session::offline(game, config.clone().seed(0)),
                "hosted" => network.host(game, distant.clone()),
                _ => network.server(game, config.clone()),
            };
            let client = (name == "dedicated").then(|| network.join(distant.clone()).0);
            let mut seat = Self {
                name,
                server,
                client,
                network,
                frame,
            };
            seat.run(4 * SECOND);
            assert_eq!(seat.player().status(), Status::Joined);
            seat
        })
    }

    pub fn player(&mut self) -> &mut Session<G> {
        self.client.as_mut().unwrap_or(&mut self.server)
    }

    pub fn step(&mut self) {
        let now = self.network.advance(self.frame);
        self.server.update_at(now);
        if let Some(client) = &mut self.client {
            client.update_at(now);
        }
    }

    pub fn run(&mut self, time: Duration) {
        let end = self.network.now() + time;
        while self.network.now() < end {
            self.step();
        }
    }
}
