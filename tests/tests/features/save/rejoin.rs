use std::time::SystemTime;

use tickwire::{Admission, prelude::*, save::Persistent, testing::Sim, token::SigningKey};
use tickwire_tests::SECOND;

use super::*;

struct Village {
    sim: Sim<Farm>,
    key: SigningKey,
}

impl Village {
    fn new() -> Self {
        let mut village = Self {
            sim: farm(0),
            key: SigningKey::generate().unwrap(),
        };
        village.sim.server.set_admission(village.admission());
        village
    }

    fn admission(&self) -> Admission {
        Admission::default().tokens(self.key.verifying_key(), "farm")
    }

    #[expect(
        clippy::disallowed_methods,
        reason = "a token expires by the wall clock"
    )]
    fn bearing(&self, id: &str) -> Config {
        Config::default().token(
            self.key
                .sign(id, "farm", SystemTime::now() + 600 * SECOND)
                .unwrap(),
        )
    }

    fn join(&mut self, config: Config) -> (usize, PeerId, Id<Farmer>) {
        let client = self.sim.connect(config);
        self.sim
            .run_until(|sim| sim.clients[client].status() == Status::Joined);
        (
            client,
            self.sim.peer(client),
            self.sim.clients[client].mine().unwrap(),
        )
    }

    fn enter(&mut self, id: &str) -> (usize, PeerId, Id<Farmer>) {
        self.join(self.bearing(id))
    }

    fn leave(&mut self, client: usize) {
        self.sim.clients[client].leave();
        self.sim.run(SECOND);
    }

    fn restart(&mut self) {
        let (save, config) = (
            stored(&mut self.sim.server),
            Config::default().admission(self.admission()),
        );
        self.sim
            .restart(Persistent::load(&save, Farm::default()).unwrap(), config);
    }
}

#[test]
fn a_verified_player_gets_their_entities_back_and_a_claimed_id_does_not() {
    for restarts in 0..3 {
        let mut village = Village::new();
        let ((watcher, ..), (client, peer, farmer)) = (village.enter("bob"), village.enter("ada"));
        let cow = village.sim.server.world().ids::<Cow>()[0];
        edit(&mut village.sim.server, farmer, |it, cx| {
            (it.purse.coins, _) = (12, cx.give_ownership(cow, peer))
        });
        let children = village.sim.server.world().children_of(farmer);
        village.leave(client);
        assert!(
            !village.sim.clients[watcher].world().contains(farmer)
                && village.sim.server.world().owner_of(cow).is_none()
        );
        (0..restarts).for_each(|_| village.restart());

        let (impostor, other_peer, other) = village.join(Config::default().claim("ada"));
        assert!(
            other_peer != peer && other != farmer && !village.sim.server.world().contains(farmer)
        );
        village.leave(impostor);
        log(&mut village.sim.server);
        let (client, same_peer, same) = village.enter("ada");
        village.sim.converge();
        let world = village.sim.clients[client].world();
        assert_eq!(
            (same_peer, same, world.get(farmer).unwrap().purse.coins),
            (peer, farmer, 12)
        );
        assert_eq!(
            (
                world.children_of(farmer),
                world.owner_of(cow),
                world.ids::<Farmer>().len()
            ),
            (children, Some(peer), 2)
        );
        assert_eq!(
            log(&mut village.sim.server),
            ["peer 2 joined, returning: true"]
        );
    }
}

#[test]
fn a_player_who_joins_again_takes_over_from_their_old_connection() {
    let mut village = Village::new();
    let (old, peer, farmer) = village.enter("ada");
    let (_, same_peer, same) = village.enter("ada");
    assert_eq!((same_peer, same), (peer, farmer));
    assert_eq!(
        village.sim.clients[old].status(),
        Status::Disconnected(Reason::Replaced)
    );

    // And from the place that a restarted server is keeping for a client that has gone.
    village.sim.clients.clear();
    village.sim.lines.clear();
    village.restart();
    assert_eq!(village.enter("ada"), (0, peer, farmer));
    village.sim.converge();
}

#[test]
fn what_the_game_has_handed_over_meanwhile_is_not_taken_back() {
    let mut village = Village::new();
    let ((_, bob, _), (client, ada, _)) = (village.enter("bob"), village.enter("ada"));
    let cow = village.sim.server.world().ids::<Cow>()[0];
    village
        .sim
        .server
        .with_server(|_, cx| cx.give_ownership(cow, ada));
    village.leave(client);
    village
        .sim
        .server
        .with_server(|_, cx| cx.give_ownership(cow, bob));
    village.enter("ada");
    assert_eq!(village.sim.server.world().owner_of(cow), Some(bob));
}

#[test]
fn a_player_slot_waits_for_its_player_until_they_are_forgotten() {
    let mut village = Village::new();
    village
        .sim
        .server
        .with_server(|_, cx| cx.load_scene(["stalls"]));
    let slot = |village: &Village, client: usize| village.sim.clients[client].mine::<Gate>();
    let (client, peer, farmer) = village.enter("ada");
    let own = slot(&village, client);
    village.leave(client);
    village.restart();
    let (bob, ..) = village.enter("bob");
    let (client, ..) = village.enter("ada");
    assert!(
        slot(&village, bob).is_some()
            && slot(&village, bob) != own
            && slot(&village, client) == own
    );

    assert_eq!(
        village
            .sim
            .server
            .with_server(|_, cx| cx.forget_player("ada")),
        Some(false)
    );
    village.leave(client);
    assert_eq!(
        village
            .sim
            .server
            .with_server(|_, cx| cx.forget_player("ada")),
        Some(true)
    );
    let (carl, ..) = village.enter("carl");
    assert_eq!(slot(&village, carl), own);
    let (_, new_peer, new) = village.enter("ada");
    assert!(new_peer != peer && new != farmer);
}

#[test]
fn a_world_that_is_not_persistent_keeps_nothing() {
    let mut village = Village {
        sim: Sim::new(Farm::default(), 0, Link::perfect()),
        ..Village::new()
    };
    village.sim.server.set_admission(village.admission());
    let (client, peer, farmer) = village.enter("ada");
    village.leave(client);
    let (_, new_peer, new) = village.enter("ada");
    assert!(new_peer != peer && new != farmer);
}
