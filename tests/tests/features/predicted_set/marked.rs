//! Entities that the game marks, other players' inputs, and the input delay.

use tickwire::{Predict, prelude::*, testing::Sim};
use tickwire_tests::{SECOND, ms, notes, on_server, record, spawn, warnings};

use super::track::*;

/// How far a client draws a hare ahead of where the server has it, in seconds.
fn lead(sim: &Sim<Track>, client: usize, hare: Id<Hare>) -> f32 {
    (sim.clients[client].get(hare).unwrap().x - sim.server.get(hare).unwrap().x) / 6.0
}

#[test]
fn a_marked_entity_is_ahead_for_those_named_and_behind_for_the_rest() {
    let (mut sim, _) = race(&link(ms(100)));
    let (hare, peer) = (spawn(&mut sim.server, Hare::default()), sim.peer(0));
    mark(&mut sim, hare, Predict::By(vec![peer]));
    sim.run(2 * SECOND);
    assert!(lead(&sim, 0, hare) > 0.04 && lead(&sim, 1, hare) < -0.09);
    assert!(sim.clients[0].predicted(hare).is_some() && sim.clients[1].predicted(hare).is_none());
    assert_eq!(sim.clients[0].corrections().count(), 0);
}

#[test]
fn an_entity_enters_and_leaves_without_a_jump_on_any_link() {
    for (round_trip, loss) in [(0, 0.0), (100, 0.0), (250, 0.1)] {
        let (mut sim, _) =
            race(&Config::default().link(Link::perfect().round_trip(ms(round_trip)).loss(loss)));
        let hare = spawn(&mut sim.server, Hare::default());
        sim.run(SECOND);
        let (mut last, usual) = (
            sim.clients[0].get(hare).unwrap().x,
            6.0 * sim.frame.as_secs_f32(),
        );
        for by in [
            Predict::Always,
            Predict::OnTouch,
            Predict::Always,
            Predict::Never,
        ] {
            mark(&mut sim, hare, by.clone());
            for _ in 0..180 {
                sim.step();
                let x = sim.clients[0].get(hare).unwrap().x;
                let moved = (x - std::mem::replace(&mut last, x)) / usual;
                assert!(
                    (-0.3..2.3).contains(&moved),
                    "{moved} for {by:?} at {round_trip} ms"
                );
            }
            assert_eq!(lead(&sim, 0, hare) > -0.02, by == Predict::Always);
        }
    }
}

#[test]
fn a_members_hooks_still_run_in_the_view() {
    let (mut sim, _) = race(&link(ms(200)));
    let hare = spawn(&mut sim.server, Hare::default());
    mark(&mut sim, hare, Predict::Always);
    sim.run(SECOND);
    let x = on_server(&mut sim.server, hare, |it, _| (it.laps += 1, it.x).1);
    sim.run(SECOND);
    let seen = Vec::from_iter(sim.clients[0].drain::<f32>());
    assert!(
        matches!(seen[..], [it] if (it - x).abs() < 0.3),
        "{seen:?} for {x}"
    );
}

#[test]
fn an_entity_is_not_predicted_while_it_or_a_predicted_field_is_hidden() {
    let (mut sim, _) = race(&link(ms(50)));
    let [wild, withheld] = [true, false].map(|is_wild| {
        spawn(
            &mut sim.server,
            Hare {
                is_wild,
                mood: 9,
                ..Hare::default()
            },
        )
    });
    let peer = sim.peer(0);
    sim.server.with_server(|_, cx| {
        cx.set_interest(Interest::new());
        cx.set_relevance(peer, withheld, Relevance::Withheld);
        [wild, withheld].map(|it| cx.predict(it, Predict::Always))
    });
    let frames = record(&sim.lines[0], |it| it.bytes.first() == Some(&18));
    sim.run(SECOND);
    assert_eq!(
        (frames.take().len(), sim.clients[0].get(wild).unwrap().mood),
        (0, 0)
    );
    on_server(&mut sim.server, wild, |it, _| it.is_wild = false);
    sim.run(SECOND);
    assert!(sim.clients[0].predicted(wild).is_some() && !frames.take().is_empty());
}

#[test]
fn nothing_is_sent_for_a_set_before_it_has_a_member_or_after() {
    let (mut sim, _) = race(&link(ms(100)));
    let hare = spawn(&mut sim.server, Hare::default());
    let frames = record(&sim.lines[0], |it| it.bytes.first() == Some(&18));
    let counts = [Predict::OnTouch, Predict::Always, Predict::OnTouch].map(|by| {
        mark(&mut sim, hare, by);
        sim.run(3 * SECOND);
        frames.take();
        sim.run(SECOND);
        frames.take().len()
    });
    assert_eq!(counts, [0, 30, 0]);
}

#[test]
fn another_player_is_predicted_from_the_shared_fields_of_their_input_alone() {
    let (mut sim, [_, other]) = race(&link(ms(100)));
    mark(&mut sim, other, Predict::Always);
    let packets = record(&sim.lines[0], |_| true);
    sim.clients[1].set_input(Controls {
        plan: u32::MAX,
        ..pace(5)
    });
    sim.run(2 * SECOND);
    let [seen, own] = [0, 1].map(|it| sim.clients[it].get(other).unwrap());
    assert!((seen.x - own.x).abs() < 0.1, "{} and {}", seen.x, own.x);
    assert_eq!((seen.plan, own.plan), (0, u32::MAX));
    let has_plan = |bytes: &[u8]| bytes.windows(3).any(|it| it == [0xff; 3]);
    assert!(
        !packets
            .take()
            .iter()
            .any(|it| it.bytes.first() == Some(&18) && has_plan(&it.bytes))
    );
    assert_eq!(warnings(&mut sim.clients[0]), []);
}

#[test]
fn another_players_step_presses_once_and_neither_calls_nor_spawns_here() {
    let (mut sim, [_, other]) = race(&link(ms(100)));
    mark(&mut sim, other, Predict::Always);
    for shots in 1..=4 {
        sim.clients[1].set_input(Controls {
            fire: Button::tapped(),
            ..pace(0)
        });
        for _ in 0..41 {
            sim.step();
            assert!(sim.clients[0].get(other).unwrap().shots <= shots);
            assert!(sim.clients[0].view::<Flare>().count() <= shots.into());
        }
    }
    assert_eq!(sim.clients[0].get(other).unwrap().shots, 4);
    assert_eq!(notes(&mut sim.server), ["shout"; 4]);
}

#[test]
fn a_guess_turns_neutral_while_nothing_comes() {
    let (mut sim, [_, other]) = race(&link(ms(100)));
    mark(&mut sim, other, Predict::Always);
    sim.clients[1].set_input(pace(10));
    sim.run(SECOND);
    let x = sim.server.get(other).unwrap().x;
    sim.lines[0].set_link(Link::perfect().loss(1.0));
    sim.run(3 * SECOND);
    assert!(sim.clients[0].get(other).unwrap().x < x + 6.0);
    sim.lines[0].set_link(Link::perfect().round_trip(ms(100)));
    sim.run(4 * SECOND);
    assert!(sim.clients[0].get(other).unwrap().x > sim.server.get(other).unwrap().x);
}

#[test]
fn a_member_that_changes_hands_keeps_moving_evenly_and_ends_as_the_server_has_it() {
    let (mut sim, _) = race(&link(ms(100)));
    let hare = spawn(&mut sim.server, Hare::default());
    mark(&mut sim, hare, Predict::Always);
    sim.run(2 * SECOND);
    let (mut last, usual) = (
        sim.clients[0].get(hare).unwrap().x,
        6.0 * sim.frame.as_secs_f32(),
    );
    for owner in [
        Some(sim.peer(0)),
        None,
        Some(sim.peer(1)),
        Some(sim.peer(0)),
        Some(sim.peer(1)),
    ] {
        sim.server.with_server(|_, cx| match owner {
            Some(peer) => assert!(cx.give_ownership(hare, peer)),
            None => cx.take_ownership(hare),
        });
        for _ in 0..60 {
            sim.step();
            let x = sim.clients[0].get(hare).unwrap().x;
            let moved = (x - std::mem::replace(&mut last, x)) / usual;
            assert!((0.8..1.2).contains(&moved), "{moved} for {owner:?}");
        }
    }
    assert_eq!(sim.clients[0].corrections().count(), 0);
}

#[test]
fn an_input_delay_shows_the_players_own_input_that_much_later_with_no_correction() {
    let wait = |config: Config| {
        let (mut sim, [own, _]) = race(&config);
        sim.clients[0].set_input(pace(5));
        let wait = sim.run_until(|sim| sim.clients[0].get(own).unwrap().x > 0.0);
        sim.run(SECOND);
        assert_eq!(sim.clients[0].corrections().count(), 0);
        wait.as_millis()
    };
    let least = wait(link(ms(200)));
    for (config, expected) in [
        (link(ms(200)).input_delay(ms(50)), 50),
        (link(ms(200)).adaptive_input_delay(ms(500)), 100),
        (link(ms(200)).adaptive_input_delay(ms(50)), 50),
        (link(ms(70)).input_delay(ms(500)), 70),
    ] {
        let delay = wait(config) - least;
        assert!(delay.abs_diff(expected) <= 25, "{delay} ms for {expected}");
    }
}

#[test]
fn an_input_delay_makes_the_correction_of_another_player_smaller() {
    let error = |config: Config| {
        let (mut sim, [_, other]) = race(&config);
        mark(&mut sim, other, Predict::Always);
        sim.clients[1].set_input(pace(10));
        sim.run(SECOND);
        sim.clients[1].set_input(pace(0));
        let mut furthest: f32 = 0.0;
        for _ in 0..60 {
            sim.step();
            furthest = furthest.max(sim.clients[0].predicted(other).unwrap().x);
        }
        furthest - sim.server.get(other).unwrap().x
    };
    let [without, with] = [ms(0), ms(100)].map(|it| error(link(ms(150)).input_delay(it)));
    assert!(with < without - 0.8, "{with} and {without}");
}
