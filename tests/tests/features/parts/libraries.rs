//! One crate's types work in two games of one program.

use tickwire::{Entity, Game, InGame, prelude::*, testing::Sim};
use tickwire_tests::{
    SECOND,
    library::{Chest, Coin, Engine, Throttle, Treasury},
    ms,
};

mod mine {
    use super::*;

    #[net_game(schema = "mine.toml")]
    #[derive(Default)]
    pub struct Mine;

    #[derive(Wire, Default)]
    pub struct Lever(pub bool);

    #[net_entity]
    #[derive(Default)]
    pub struct Cart {
        #[part]
        engine: Engine,
    }

    #[net_entity]
    pub struct Bat;

    impl Treasury for Mine {
        fn bounty(&self) -> u32 {
            3
        }

        fn opened(&mut self, cx: &mut ServerCx<Chest>) {
            cx.spawn(Bat);
        }
    }

    impl Throttle for Lever {
        fn power(&self) -> u32 {
            self.0.into()
        }
    }
}

mod sea {
    use super::*;

    #[net_game(schema = "sea.toml")]
    #[derive(Default)]
    pub struct Sea {
        #[replicated]
        pub finds: u32,
    }

    #[derive(Wire, Default)]
    pub struct Sail(pub u32);

    #[net_entity]
    #[derive(Default)]
    pub struct Ship {
        #[replicated]
        crew: u8,
        #[part]
        motor: Engine,
    }

    impl Treasury for Sea {
        fn bounty(&self) -> u32 {
            100 + self.finds
        }

        fn opened(&mut self, _: &mut ServerCx<Chest>) {
            self.finds += 1;
        }
    }

    impl Throttle for Sail {
        fn power(&self) -> u32 {
            self.0
        }
    }
}

use self::{mine::*, sea::*};

fn start<G: Game + Default>() -> Sim<G> {
    let mut sim = Sim::new(G::default(), 1, Link::perfect().round_trip(ms(100)));
    sim.run(SECOND);
    sim
}

/// Opens a chest, and gives the worth of the coin that the reply names, as the client then has it.
fn loot<G: Game>(sim: &mut Sim<G>) -> u32
where
    Chest: InGame<G>,
    Coin: InGame<G>,
{
    let chest = sim
        .server
        .with_server(|_, cx| cx.spawn_named("Chest").unwrap())
        .unwrap();
    sim.converge();
    let chest = sim.clients[0].world().typed::<Chest>(chest).unwrap();
    let mut reply = sim.clients[0].with(chest, |it, cx| it.open(cx)).unwrap();
    sim.run_until(|_| reply.is_ready());
    let (coin, client) = (reply.poll().unwrap().unwrap(), &sim.clients[0]);
    assert_eq!(client.get(chest).unwrap().coin, Some(coin));
    assert!(client.world().typed::<Chest>(coin).is_none());
    client.get(coin).unwrap().worth
}

#[test]
fn a_librarys_entity_asks_each_game_through_a_trait() {
    let (mut mine, mut sea) = (start::<Mine>(), start::<Sea>());
    assert_eq!(
        [
            loot(&mut mine),
            loot(&mut sea),
            loot(&mut mine),
            loot(&mut sea)
        ],
        [3, 100, 3, 101]
    );
    assert_eq!(mine.clients[0].view::<Bat>().count(), 2);
    assert_eq!(sea.clients[0].game().unwrap().finds, 2);
    assert_eq!(sea.clients[0].view::<Coin>().count(), 2);
}

fn drive<G: Game + Default, T: Entity<Game = G> + Default>(input: G::Input) -> u32 {
    let mut sim = start::<G>();
    let peer = sim.peer(0);
    let id = sim
        .server
        .with_server(|_, cx| cx.spawn_for(peer, T::default()))
        .unwrap();
    sim.run(SECOND);
    sim.clients[0].set_input(input);
    sim.run(SECOND);
    let distance = |sim: &Sim<G>| sim.server.part::<Engine>(id).unwrap().distance;
    let before = distance(&sim);
    sim.run(SECOND);
    assert_eq!(sim.clients[0].stats().unwrap().corrections, 0);
    (distance(&sim) - before + 5) / 10 * 10
}

#[test]
fn a_librarys_part_is_predicted_with_each_games_input() {
    assert_eq!(drive::<Mine, Cart>(Lever(true)), 60);
    assert_eq!(drive::<Sea, Ship>(Sail(3)), 180);
}

#[test]
fn a_librarys_entity_can_have_a_delay_of_its_own() {
    let mut sim = Sim::dedicated(Sea::default(), Config::default());
    sim.connect(Config::default().interpolation_delay_for::<Coin>(ms(600)));
    let coin = sim
        .server
        .with_server(|_, cx| cx.spawn(Coin::default()))
        .unwrap();
    sim.run(10 * SECOND);
    sim.server.with(coin, |it, _| it.worth = 1).unwrap();
    for (time, worth) in [(450, 0), (300, 1)] {
        sim.run(ms(time));
        assert_eq!(sim.clients[0].get(coin).unwrap().worth, worth);
    }
}

mod bare {
    use super::*;

    #[net_game(schema = "bare.toml")]
    pub struct Bare;

    #[net_entity]
    #[derive(Default)]
    pub struct Stray {
        #[part]
        legs: super::super::game::Legs,
    }
}

#[test]
#[should_panic = "a step of `Legs` takes"]
fn a_part_whose_step_takes_another_games_input_is_refused_at_the_start() {
    Session::offline(bare::Bare, Config::default());
}

#[test]
#[should_panic = "`Coin` is not an entity of the game `keep`; add it"]
fn a_part_that_spawns_what_its_game_does_not_list_says_so() {
    let mut net = Session::offline(super::game::Keep::default(), Config::default());
    net.with_server(|keep, cx| cx.for_part(&keep.gate).spawn(Coin::default()));
}
