use tickwire::{
    Predict, Sightline,
    prelude::*,
    save::{Persistent, SaveError},
    testing::Sim,
    voice::Listeners,
};
use tickwire_tests::SECOND;

use super::*;

#[test]
fn loading_gives_the_same_world_at_full_precision() {
    let mut sim = farm(2);
    let (peer, farmer) = (sim.peer(1), sim.clients[0].mine::<Farmer>().unwrap());
    let cow = sim.server.with_server(|farm, cx| {
        let cow = cx.spawn(Cow {
            friend: cx.ids().pop(),
            name: "Zoë \u{0}\n".to_owned(),
            ..Cow::at(1e9)
        });
        cx.give_ownership(cow, peer);
        (1..=5).for_each(|rings| _ = cx.spawn_child(cow, Bell { rings }));
        cx.insert_resource(Weather::Rain { millimetres: 0.1 });
        (farm.day, farm.ledger.prize) = (40, Some(cow.into()));
        farm.ledger.debts.insert((1, 2), f32::INFINITY);
        cow
    });
    edit(&mut sim.server, farmer, |it, _| {
        (it.position.y, it.purse) = (
            0.123_456_79,
            Purse {
                coins: 5,
                earned: u64::MAX,
            },
        )
    });
    sim.run(SECOND);
    let (before, tick, seed) = (
        describe(&sim.server),
        sim.server.world().tick(),
        sim.server.world().seed(),
    );
    let private_seed = sim.server.with_server(|_, cx| cx.private_seed());

    let save = stored(&mut sim.server);
    sim.restart(
        Persistent::load(&save, Farm::default()).unwrap(),
        Config::default().seed(99).private_seed(99),
    );
    assert_eq!(describe(&sim.server), before);
    assert_eq!(
        (sim.server.entities_loaded(), save.entities()),
        (before.len() + 1, before.len() + 1)
    );
    assert!(sim.server.world().tick() > tick && sim.server.world().seed() == seed);
    assert_eq!(
        sim.server.with_server(|_, cx| cx.private_seed()),
        private_seed
    );
    assert_eq!(
        sim.server.world().resource(),
        Some(&Weather::Rain { millimetres: 0.1 })
    );
    let farm = sim.server.game().unwrap();
    assert_eq!(
        (farm.day, farm.ledger.prize, farm.ledger.debts[&(1, 2)]),
        (40, cow.map(AnyId::from), f32::INFINITY)
    );
    sim.converge();
}

#[test]
fn hooks_can_tell_what_was_loaded_and_make_only_what_was_not_saved() {
    let mut sim = farm(1);
    assert_eq!(
        log(&mut sim.server),
        ["spawn, loading: false", "peer 1 joined, returning: false"]
    );
    let spark = sim.server.world().ids::<Spark>()[0];
    restart(&mut sim);
    assert_eq!(
        log(&mut sim.server),
        [
            "spawn, loading: true",
            "peer 1 joined, returning: false",
            "load, loading: false"
        ]
    );
    assert_eq!(
        Vec::from_iter(sim.server.view::<Spark>().map(|it| it.1.heat)),
        [3]
    );
    assert!(!sim.server.world().contains(spark));
    assert_eq!(sim.clients[0].view::<Spark>().count(), 1);
}

#[test]
fn a_stale_id_stays_stale() {
    let mut sim = farm(0);
    let cow = sim.server.world().ids::<Cow>()[0];
    sim.server.with_server(|_, cx| cx.despawn(cow));
    restart(&mut sim);
    assert_eq!(sim.server.view::<Cow>().count(), 0);
    sim.server
        .with_server(|_, cx| (0..4).for_each(|_| _ = cx.spawn(Cow::at(0.0))));
    assert!(!sim.server.world().contains(cow));
}

#[test]
fn layers_come_back_with_their_entities_as_they_were_left() {
    let mut sim = farm(1);
    sim.server.with_server(|_, cx| {
        cx.load_scene([
            Layer::new("mine").at(Vec3::X * 900.0),
            Layer::new("traps").server_only(),
            Layer::new("sky").client_only(),
            "stalls".into(),
        ]);
        cx.switch_layer("mine", false);
    });
    sim.converge();
    let of = |sim: &Sim<Farm>, name| {
        Vec::from_iter(
            sim.server
                .world()
                .ids::<Gate>()
                .into_iter()
                .filter(|&id| sim.server.world().layer_of(id).unwrap().name() == name),
        )
    };
    let (mine, traps) = (of(&sim, "mine"), of(&sim, "traps"));
    edit(&mut sim.server, mine[0], |it, _| {
        (it.is_open, it.position.y) = (true, 3.0)
    });
    sim.server
        .with_server(|_, cx| [mine[1], traps[0]].map(|it| cx.despawn(it)));
    sim.converge();
    let (before, layers) = (
        describe(&sim.server),
        Vec::from_iter(sim.server.world().layers().cloned()),
    );

    for _ in 0..2 {
        restart(&mut sim);
        assert_eq!(
            (
                &describe(&sim.server),
                &Vec::from_iter(sim.server.world().layers().cloned())
            ),
            (&before, &layers)
        );
    }
    let late = sim.join(Link::perfect());
    sim.converge();
    for client in &sim.clients {
        assert!(
            client.get(mine[0]).unwrap().is_open
                && client.get(mine[1]).is_none()
                && client.get(traps[1]).is_none()
        );
    }
    let owners = Vec::from_iter(
        of(&sim, "stalls")
            .into_iter()
            .map(|it| sim.server.world().owner_of(it)),
    );
    assert_eq!(owners, [Some(sim.peer(0)), Some(sim.peer(late)), None]);
}

#[test]
fn what_was_hidden_stays_hidden_and_a_team_keeps_its_voice() {
    let mut sim = farm(3);
    let ([a, b, c], near) = (
        [0, 1, 2].map(|it| sim.peer(it)),
        sim.server.world().ids::<Cow>()[0],
    );
    let far = sim.server.with_server(|_, cx| {
        cx.set_interest(Interest::new().radius(20.0));
        cx.set_relevance(a, near, Relevance::Withheld);
        cx.set_default_listeners(Listeners::everyone());
        cx.set_listeners(a, Listeners::only([b]));
        cx.predict(near, Predict::Never);
        cx.spawn(Cow::at(50.0))
    });
    restart(&mut sim);
    sim.run(SECOND);
    let sees = |sim: &Sim<Farm>, client: usize| {
        [near, far.unwrap()].map(|it| sim.clients[client].world().contains(it))
    };
    assert_eq!(
        [sees(&sim, 0), sees(&sim, 1)],
        [[false, false], [true, false]]
    );
    assert_eq!(
        sim.server
            .with_server(|_, cx| [a, b].map(|it| cx.listeners_of(it))),
        Some([vec![b], vec![a, c]])
    );

    // A sight test cannot be saved, so it hides all until the game sets it again.
    sim.server.with_server(|_, cx| {
        cx.set_interest(Interest::new().sight_test(|_: &World, line: Sightline| line.to.x < 9.0))
    });
    restart(&mut sim);
    sim.run(SECOND);
    assert_eq!(sees(&sim, 1), [false, false]);
}

#[test]
fn a_call_that_the_server_has_made_to_itself_runs_once() {
    let mut sim = farm(0);
    let cow = sim.server.world().ids::<Cow>()[0];
    edit(&mut sim.server, cow, |it, cx| it.graze(cx, 0.5));
    restart(&mut sim);
    assert_eq!(sim.server.get(cow).unwrap().milk, 10.5);
}

#[test]
fn only_a_running_server_can_be_saved() {
    let mut sim = farm(1);
    assert_eq!(sim.clients[0].save().err(), Some(SaveError::NoWorld));
    assert_eq!(sim.server.save_now(), Err(SaveError::NoFile));
    sim.server.leave();
    assert_eq!(sim.server.save().err(), Some(SaveError::NoWorld));
}

#[test]
fn the_host_has_their_own_entities_in_a_game_that_was_not_started_as_persistent() {
    let mut sim = Sim::hosted(Farm::default(), Config::default());
    sim.join(Link::perfect());
    let farmer = sim.server.mine::<Farmer>().unwrap();
    edit(&mut sim.server, farmer, |it, _| it.purse.coins = 7);
    let save = stored(&mut sim.server);

    let mut sim = Sim::hosted(
        Persistent::load(&save, Farm::default()).unwrap(),
        Config::default(),
    );
    sim.run_until(|sim| sim.server.status() == Status::Joined);
    assert_eq!(
        Vec::from_iter(
            sim.server
                .view::<Farmer>()
                .map(|(id, it)| (id, it.purse.coins))
        ),
        [(farmer, 7)]
    );
    assert_eq!(sim.server.mine(), Some(farmer));
}
