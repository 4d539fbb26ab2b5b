//! A load bot costs its server what a player does.

use tickwire::prelude::*;
use tickwire_tests::{SECOND, ms, on_server, spawn};

use super::{Pigeon, Walker, square};

#[test]
fn a_bot_is_sent_the_same_bits_as_a_whole_client_and_keeps_only_its_own() {
    let [whole, bot] = [Config::default(), Config::default().load_bot()].map(|config| {
        let mut sim = square(
            Config::default(),
            3,
            &config.link(Link::perfect().round_trip(ms(80))),
        );
        let pigeons = Vec::from_iter((0..80).map(|n| spawn(&mut sim.server, Pigeon::at(n as f32))));
        sim.clients.iter_mut().for_each(|it| it.set_input(5));
        for &pigeon in &pigeons {
            on_server(&mut sim.server, pigeon, |it, cx| {
                it.position.x -= 20.0;
                it.coo(cx, it.beats);
            });
            sim.run(ms(50));
        }
        sim.run(SECOND);
        let stats = sim.server.peer_stats(sim.peer(0)).unwrap().clone();
        assert!(
            stats.inputs_due > 100 && stats.corrections == 0,
            "{stats:?}"
        );
        let world = sim.clients[0].world();
        (
            stats.state_bits,
            stats.inputs_late,
            world.iter::<Walker>().count(),
            world.iter::<Pigeon>().count(),
        )
    });
    assert!(whole.2 == 3 && whole.3 > 70, "{whole:?}");
    assert_eq!(bot, (whole.0, whole.1, 1, 0));
}

#[test]
fn a_bot_makes_calls_and_gets_replies_on_a_bad_link() {
    let link = Link::perfect().round_trip(ms(100)).loss(0.1);
    let mut sim = square(
        Config::default(),
        1,
        &Config::default().load_bot().link(link),
    );
    let bot = &mut sim.clients[0];
    let walker = bot.world().ids::<Walker>()[0];
    bot.with(walker, |it, cx| it.wave(cx)).unwrap();
    let mut reply = bot.with_client(|game, cx| game.greet(cx)).unwrap();
    sim.run(3 * SECOND);
    assert_eq!(reply.poll(), Some(Ok(1)));
    assert!(sim.server.drain_server::<Id<Walker>>().eq([walker]));

    sim.server.with_server(|_, cx| cx.despawn(walker));
    sim.run(3 * SECOND);
    assert!(sim.clients[0].get(walker).is_none() && sim.clients[0].status() == Status::Joined);
}
