//! Reliable calls and messages arrive once and in order across a resume.

use tickwire::{
    MessageKind::{Bulk, Reliable, Unreliable},
    Reason, Relevance,
    prelude::*,
    testing::{Direction, Sim, Verdict},
};
use tickwire_tests::{NONE, SECOND, call, departures, ms, notes, on_server, spawn};

use super::game::*;

fn config() -> Config {
    Config::default().timeout(SECOND).resume_grace(60 * SECOND)
}

fn join(server: Config) -> Sim<Town> {
    let mut sim = Sim::dedicated(Town::default(), server);
    for _ in 0..2 {
        sim.connect(config().link(clean()));
    }
    sim.run(SECOND);
    sim
}

fn cut(sim: &mut Sim<Town>) {
    let peer = sim.peer(0);
    sim.lines[0].set_link(clean().loss(1.0));
    sim.run_until(|sim| {
        sim.server.world().is_away(peer) && sim.clients[0].status() == Status::Resuming
    });
}

fn mend(sim: &mut Sim<Town>, link: Link) {
    sim.lines[0].set_link(link);
    sim.run_until(|sim| sim.clients[0].status() != Status::Resuming);
    sim.run(5 * SECOND);
}

/// The notes that start with one of these words.
fn only(notes: &[String], words: &[&str]) -> Vec<String> {
    let is_kept = |it: &&String| words.iter().any(|word| it.starts_with(word));
    notes.iter().filter(is_kept).cloned().collect()
}

#[test]
fn calls_and_messages_of_every_reliable_kind_arrive_once_and_in_order_both_ways() {
    // An outage of one direction delivers what it never acknowledges.
    for lost in [[true, true], [true, false], [false, true]] {
        let mut sim = join(config());
        let (hero, bell) = (give(&mut sim, Hero::default()), give(&mut sim, chest(0)));
        let (peer, mut sent) = (sim.peer(0), Vec::new());
        for number in 1..=120 {
            match number % 60 {
                10 => sim.lines[0].filter(move |packet| {
                    match lost[usize::from(packet.direction == Direction::Down)] {
                        true => Verdict::Drop,
                        false => Verdict::Pass,
                    }
                }),
                35 => sim.lines[0].unfilter(),
                _ => {}
            }
            let [main, side] = ["main", "side"].map(|name| format!("{name} {number}"));
            let (length, client) = (number * 300, &mut sim.clients[0]);
            if client.get(hero).is_some() {
                client.send(To::Server, Bulk, vec![0; length]).unwrap();
                client.send(To::Server, Reliable, vec![0; length]).unwrap();
                call(client, hero, |it, cx| {
                    it.say(cx, main.clone());
                    it.mutter(cx, side.clone());
                });
                on_server(&mut sim.server, bell, |it, cx| {
                    cx.send(To::Peer(peer), Bulk, vec![0; length]).unwrap();
                    cx.send(To::Peer(peer), Reliable, vec![0; length]).unwrap();
                    it.ring(cx, main.clone());
                    it.ring_aside(cx, side.clone());
                });
                sent.extend([
                    format!("Bulk {length}"),
                    format!("Reliable {length}"),
                    main,
                    side,
                ]);
            }
            sim.run(ms(100));
            assert_eq!(departures(&mut sim.server), [], "{lost:?}");
        }
        sim.run(10 * SECOND);
        let events = sim.clients[0].events();
        assert_eq!(
            events.filter(|it| *it == Event::Resumed).count(),
            2,
            "{lost:?}"
        );
        assert!(sent.len() > 400);
        for got in [notes(&mut sim.server), notes(&mut sim.clients[0])] {
            for order in [&["Bulk", "main"][..], &["side"], &["Reliable"]] {
                assert_eq!(only(&got, order), only(&sent, order), "{lost:?}");
            }
        }
    }
}

#[test]
fn another_players_messages_are_kept_and_what_is_unreliable_is_not() {
    let mut sim = join(config());
    let (bell, peer) = (give(&mut sim, chest(0)), sim.peer(0));
    cut(&mut sim);
    for (kind, length) in [(Unreliable, 1), (Reliable, 2), (Bulk, 90_000)] {
        sim.clients[1]
            .send(To::Peer(peer), kind, vec![0; length])
            .unwrap();
        sim.run(SECOND);
    }
    sim.server.send(To::Peer(peer), Unreliable, [0]).unwrap();
    sim.clients[0].send(To::Server, Unreliable, [0]).unwrap();
    on_server(&mut sim.server, bell, |it, cx| it.glint(cx, bell));
    sim.run(ms(100));
    mend(&mut sim, lossy());
    let got = notes(&mut sim.clients[0]);
    assert_eq!(
        only(&got, &["Unreliable", "Reliable", "Bulk"]),
        ["Reliable 2", "Bulk 90000"]
    );
    assert_eq!(notes(&mut sim.server), NONE);
}

#[test]
fn a_call_is_kept_only_if_the_player_could_see_its_entity_then() {
    let mut sim = join(config());
    let peer = sim.peer(0);
    let [hidden, doomed, kept] = [1, 2, 3].map(|coins| spawn(&mut sim.server, chest(coins)));
    sim.run(SECOND);
    cut(&mut sim);
    sim.server
        .with_server(|_, cx| cx.set_relevance(peer, hidden, Relevance::Withheld));
    sim.run(ms(100));
    for id in [hidden, doomed, kept] {
        on_server(&mut sim.server, id, |it, cx| {
            it.ring(cx, format!("ring {}", it.coins))
        });
    }
    sim.run(ms(100));
    sim.server.with_server(|_, cx| {
        cx.despawn(doomed);
        cx.set_relevance(peer, hidden, Relevance::ByRules);
    });
    mend(&mut sim, clean());
    assert!(sim.clients[0].get(hidden).is_some());
    assert_eq!(
        only(&notes(&mut sim.clients[0]), &["ring"]),
        ["ring 2", "ring 3"]
    );
    assert_eq!(sim.server.peer_stats(peer).unwrap().calls_dropped, 0);
}

#[test]
fn a_call_is_kept_on_what_the_player_owns_of_a_server_only_layer() {
    let mut sim = join(config());
    let (peer, vault) = (sim.peer(0), Layer::new("vault").server_only());
    sim.server.with_server(|_, cx| cx.load_layer(vault));
    let id = sim.server.world().ids::<Chest>()[0];
    sim.server.with_server(|_, cx| cx.give_ownership(id, peer));
    sim.run(SECOND);
    cut(&mut sim);
    on_server(&mut sim.server, id, |it, cx| it.ring(cx, "ring".to_owned()));
    sim.run(ms(100));
    mend(&mut sim, clean());
    assert_eq!(only(&notes(&mut sim.clients[0]), &["ring"]), ["ring"]);
}

#[test]
fn an_entity_that_has_gone_comes_back_for_the_calls_that_were_missed_on_it() {
    for is_hidden in [false, true] {
        let mut sim = join(config());
        let (peer, bell) = (sim.peer(0), spawn(&mut sim.server, chest(1)));
        sim.run(SECOND);
        // The first call is sent into the outage, and the second is made once that is known.
        sim.lines[0].set_link(clean().loss(1.0));
        on_server(&mut sim.server, bell, |it, cx| {
            it.ring(cx, "first".to_owned())
        });
        cut(&mut sim);
        on_server(&mut sim.server, bell, |it, cx| {
            it.coins = 2;
            it.ring(cx, "second".to_owned());
        });
        sim.run(ms(100));
        on_server(&mut sim.server, bell, |it, cx| {
            it.coins = 3;
            match is_hidden {
                true => cx.set_relevance(peer, bell, Relevance::Withheld),
                false => cx.despawn(bell),
            }
        });
        sim.run(ms(100));
        // It may take the slot of the first.
        let heir = spawn(&mut sim.server, chest(4));
        notes(&mut sim.clients[0]);
        mend(&mut sim, clean());
        let expected = [
            "despawn 1",
            "spawn 4",
            "spawn 2",
            "first",
            "second",
            "despawn 2",
        ];
        assert_eq!(notes(&mut sim.clients[0]), expected);
        on_server(&mut sim.server, heir, |it, _| it.coins = 5);
        sim.run(SECOND);
        let left = sim.clients[0].view::<Chest>();
        assert!(left.map(|(id, it)| (id, it.coins)).eq([(heir, 5)]));
    }
}

#[test]
fn calls_at_a_lawful_rate_through_a_long_outage_trip_no_limit() {
    let mut sim = join(config().calls_per_second(20));
    let hero = give(&mut sim, Hero::default());
    cut(&mut sim);
    for _ in 0..450 {
        call(&mut sim.clients[0], hero, |it, cx| {
            it.say(cx, "hello".to_owned())
        });
        sim.run(ms(60));
    }
    mend(&mut sim, clean());
    assert_eq!(sim.clients[0].status(), Status::Joined);
    assert_eq!(notes(&mut sim.server).len(), 450);
}

#[test]
fn more_than_the_backlog_for_a_player_who_is_away_costs_them_their_place() {
    let mut sim = join(config().backlog_bytes(100_000));
    let (bell, peer) = (give(&mut sim, chest(0)), sim.peer(0));
    cut(&mut sim);
    for _ in 0..30 {
        on_server(&mut sim.server, bell, |it, cx| it.ring(cx, "x".repeat(500)));
    }
    sim.run(SECOND);
    assert!(sim.server.world().is_away(peer));
    for _ in 0..30 {
        on_server(&mut sim.server, bell, |it, cx| it.ring(cx, "x".repeat(500)));
    }
    sim.run(SECOND);
    assert_eq!(departures(&mut sim.server), [(peer, Some(Reason::TooSlow))]);
    mend(&mut sim, clean());
    assert_eq!(
        sim.clients[0].status(),
        Status::Disconnected(Reason::CannotResume)
    );
}

#[test]
fn more_than_the_backlog_from_a_player_who_is_away_ends_their_session() {
    let mut sim = Sim::dedicated(Town::default(), config());
    sim.connect(config().backlog_bytes(100_000));
    sim.run(SECOND);
    let hero = give(&mut sim, Hero::default());
    cut(&mut sim);
    for status in [Status::Resuming, Status::Disconnected(Reason::TooSlow)] {
        for _ in 0..60 {
            call(&mut sim.clients[0], hero, |it, cx| {
                it.say(cx, "x".repeat(1000))
            });
        }
        sim.step();
        assert_eq!(sim.clients[0].status(), status);
    }
}

#[test]
fn an_owner_keeps_what_it_wrote_in_the_outage_unless_the_server_has_overruled_it() {
    for (has_call, is_overruled) in [(false, false), (true, false), (false, true), (true, true)] {
        let mut sim = join(config());
        let pawn = give(&mut sim, Pawn::default());
        cut(&mut sim);
        call(&mut sim.clients[0], pawn, |it, cx| {
            it.weapon = 5;
            if has_call {
                it.polish(cx);
            }
        });
        if is_overruled {
            on_server(&mut sim.server, pawn, |it, _| it.weapon = 9);
        }
        mend(&mut sim, clean());
        let weapon = if is_overruled { 9 } else { 5 };
        let calls = Vec::from_iter(has_call.then(|| format!("polish {weapon}")));
        assert_eq!(notes(&mut sim.server), calls);
        for side in [&sim.server, &sim.clients[0], &sim.clients[1]] {
            assert_eq!(side.get(pawn).unwrap().weapon, weapon);
        }
    }
}
