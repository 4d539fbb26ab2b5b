//! What hooks make of entities that are not saved, and what stays hidden across loads and returns.

use tickwire::{prelude::*, save::Persistent, testing::Sim};
use tickwire_tests::SECOND;

use super::stored;

#[net_game(schema = "tests/features/save/hooks.toml")]
struct Camp {
    #[save(skip)]
    secrets: usize,
}

#[net_game]
impl Camp {
    #[on(spawn)]
    fn pitch(&mut self, cx: &mut ServerCx<Self>) {
        cx.spawn(Director);
        cx.load_layer(Layer::new("vault").server_only());
    }

    #[on(layer_loaded)]
    fn furnish(&mut self, cx: &mut Cx<Self>, layer: &LayerLoad) {
        let count = if layer.name() == "vault" {
            self.secrets
        } else {
            1
        };
        (0..count).for_each(|_| _ = cx.place(layer, Chest { coins: 0 }));
    }

    #[on(peer_joined)]
    fn welcome(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        let camper = cx.spawn_for(peer, Camper);
        cx.spawn_child(camper, Pet);
    }
}

#[net_entity]
struct Camper;

#[net_entity]
impl Camper {
    #[on(spawn)]
    fn adopt(&mut self, cx: &mut ServerCx<Self>) {
        cx.spawn_child(cx.id(), Director);
    }
}

#[net_entity]
#[save(skip)]
struct Pet;

#[net_entity]
#[save(skip)]
struct Director;

#[net_entity]
impl Director {
    #[on(spawn)]
    fn direct(&mut self, cx: &mut ServerCx<Self>) {
        if cx.parent_of(cx.id()).is_none() {
            cx.load_layer("yard");
            cx.spawn(Chest { coins: 0 });
        }
    }
}

#[net_entity]
struct Chest {
    #[replicated]
    coins: u32,
}

fn reloaded(sim: &mut Sim<Camp>) -> Persistent<Camp> {
    Persistent::load(&stored(&mut sim.server), Camp { secrets: 0 }).unwrap()
}

#[test]
fn skipped_entities_come_back_and_change_nothing_and_a_secret_stays_one() {
    let mut sim = Sim::new(Persistent::new(Camp { secrets: 1 }), 1, Link::perfect());
    sim.server.with_server(|_, cx| {
        cx.ids::<Chest>()
            .into_iter()
            .for_each(|id| cx.with(id, |it, _| it.coins = 5).unwrap())
    });
    for _ in 0..3 {
        let world = reloaded(&mut sim);
        sim.restart(world, Config::default());
        sim.run(SECOND);
        let coins = |net: &Session<Camp>| Vec::from_iter(net.view::<Chest>().map(|it| it.1.coins));
        assert_eq!(
            (coins(&sim.server), coins(&sim.clients[0])),
            (vec![5; 3], vec![5; 2])
        );
        let client = &sim.clients[0];
        assert_eq!(
            client
                .world()
                .children_of(client.mine::<Camper>().unwrap())
                .len(),
            2
        );
        assert_eq!(
            (
                client.view::<Pet>().count(),
                client.view::<Director>().count()
            ),
            (1, 2)
        );
    }
}

#[cfg(feature = "headless")]
mod returning {
    use tickwire::{Admission, token::SigningKey};

    use super::*;

    /// A server's settings, and a player's token.
    fn settings() -> (Config, String) {
        let key = SigningKey::generate().unwrap();
        let token = key
            .sign("bob", "camp", std::time::UNIX_EPOCH + SECOND * u32::MAX)
            .unwrap();
        (
            Config::default().admission(Admission::default().tokens(key.verifying_key(), "camp")),
            token,
        )
    }

    #[test]
    fn an_entity_that_returns_is_still_withheld_and_has_its_skipped_children() {
        let (server, bob) = settings();
        let mut sim = Sim::dedicated(Persistent::new(Camp { secrets: 0 }), server.clone());
        sim.join(Link::perfect());
        sim.connect(Config::default().token(&bob));
        sim.run(SECOND);
        let (spy, other) = (sim.clients[1].mine::<Camper>().unwrap(), sim.peer(0));
        sim.server
            .with_server(|_, cx| cx.set_relevance(other, spy, Relevance::Withheld));
        for is_restarted in [false, true] {
            sim.clients.pop();
            sim.run(SECOND);
            if is_restarted {
                let world = reloaded(&mut sim);
                sim.restart(world, server.clone());
                sim.run(SECOND);
            }
            sim.connect(Config::default().token(&bob));
            for _ in 0..60 {
                sim.step();
                assert!(sim.clients[0].get(spy).is_none());
            }
            assert_eq!(sim.clients[1].world().children_of(spy).len(), 2);
        }
    }

    #[test]
    fn a_verified_player_who_hosts_once_does_not_take_the_place_of_the_usual_host() {
        let (server, bob) = settings();
        let mut sim = Sim::hosted(Persistent::new(Camp { secrets: 0 }), server.clone());
        sim.run(SECOND);
        sim.connect(Config::default().token(&bob));
        sim.run(SECOND);
        let campers = [&sim.server, &sim.clients[0]].map(Session::mine::<Camper>);
        for (config, camper) in [
            (server.clone().token(&bob), campers[1]),
            (server, campers[0]),
        ] {
            sim = Sim::hosted(reloaded(&mut sim), config);
            sim.run(SECOND);
            assert_eq!(sim.server.mine(), camper);
        }
    }
}
