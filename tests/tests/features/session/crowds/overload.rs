//! A server that cannot keep up sheds state, and nothing else.

use std::time::Duration;

use tickwire::{
    prelude::*,
    testing::{PacketKind, Sim},
};
use tickwire_tests::{SECOND, ms, on_server, record, spawn};

use super::{Clock, Pigeon, Square, Walker, square};

/// Plays with a server whose every update takes this share of a frame.
fn toil(sim: &mut Sim<Square>, share: f32, time: Duration) {
    for _ in 0..time.div_duration_f32(sim.frame).round() as u32 {
        sim.step();
        sim.server.note_work(sim.frame.mul_f32(share));
    }
}

fn is_shedding(sim: &Sim<Square>) -> bool {
    sim.server.load().unwrap().is_shedding
}

fn lone_player() -> Sim<Square> {
    square(
        Config::default(),
        1,
        &Config::default().link(Link::perfect().round_trip(ms(60))),
    )
}

#[test]
fn far_things_are_shed_first_and_all_come_back_when_the_load_goes() {
    let mut sim = lone_player();
    let pigeons = [10.0, 50.0].map(|x| spawn(&mut sim.server, Pigeon::at(x)));
    // Just under the limit, it stays at the level that it has reached.
    let rates = |sim: &mut Sim<Square>| {
        toil(sim, 0.9, SECOND);
        let flaps = |sim: &Sim<Square>| pigeons.map(|it| sim.clients[0].get(it).unwrap().flaps);
        let before = flaps(sim);
        toil(sim, 0.9, 2 * SECOND);
        [0, 1].map(|n| (flaps(sim)[n] - before[n] + 3) / 15)
    };
    let mut seen = vec![rates(&mut sim)];
    for _ in 0..12 {
        toil(&mut sim, 0.95, ms(200));
        seen.push(rates(&mut sim));
    }
    seen.dedup();
    // In quarters of the send rate.
    assert_eq!(seen, [[4, 4], [4, 2], [2, 1], [1, 1]]);
    assert!(is_shedding(&sim) && sim.server.peer_stats(sim.peer(0)).unwrap().sends_shed > 100);

    toil(&mut sim, 0.3, 2 * SECOND);
    assert!(!is_shedding(&sim) && (sim.server.load().unwrap().busy - 0.3).abs() < 0.05);
    assert_eq!(rates(&mut sim), [4, 4]);
}

#[test]
fn a_hitch_or_a_load_that_it_can_bear_sheds_nothing() {
    let mut sim = lone_player();
    toil(&mut sim, 0.85, 2 * SECOND);
    sim.server.note_work(SECOND);
    toil(&mut sim, 0.85, 2 * SECOND);
    assert_eq!(sim.server.peer_stats(sim.peer(0)).unwrap().sends_shed, 0);
    assert_eq!(sim.clients[0].load(), None);
}

#[test]
fn a_server_whose_time_goes_on_its_packets_sheds_just_enough_and_spreads_the_rest() {
    let mut sim = square(Config::default(), 16, &Config::default().load_bot());
    spawn(&mut sim.server, Pigeon::at(8.0));
    let is_state = |it: &tickwire::testing::Packet| it.kind == PacketKind::State;
    let recordings = Vec::from_iter(sim.lines.iter().map(|line| record(line, is_state)));
    let mut counts = Vec::new();
    for _ in 0..10 * SECOND.div_duration_f32(sim.frame) as u32 {
        sim.step();
        let count: usize = recordings.iter().map(|it| it.take().len()).sum();
        // All sixteen would take two ticks.
        sim.server.note_work(ms(4) * count as u32);
        counts.extend((count > 0).then_some(count));
    }
    let last = &counts[counts.len() - 60..];
    let mean = last.iter().sum::<usize>() as f32 / 60.0;
    assert!(
        (6.5..=8.0).contains(&mean) && last.iter().all(|&it| it <= 11),
        "{last:?}"
    );
}

#[test]
fn inputs_calls_and_the_last_values_are_all_kept() {
    let mut sim = lone_player();
    let (pigeon, clock) = (
        spawn(&mut sim.server, Pigeon::at(50.0)),
        spawn(&mut sim.server, Clock { hour: 0 }),
    );
    sim.clients[0].set_input(0);
    toil(&mut sim, 1.0, 3 * SECOND);
    let (mut replies, mut cooed) = (Vec::new(), Vec::new());
    for hour in 1..=30 {
        sim.clients[0].set_input(hour as i8 % 3);
        replies.extend(sim.clients[0].with_client(|game, cx| game.greet(cx)));
        cooed.push(on_server(&mut sim.server, pigeon, |it, cx| {
            it.coo(cx, it.beats);
            (it.beats, true)
        }));
        toil(&mut sim, 1.0, ms(100));
        on_server(&mut sim.server, clock, |it, _| it.hour = hour);
        toil(&mut sim, 1.0, ms(300));
    }
    toil(&mut sim, 1.0, SECOND);
    assert!(is_shedding(&sim));
    let stats = sim.server.peer_stats(sim.peer(0)).unwrap().clone();
    assert_eq!((stats.inputs_late, stats.corrections), (0, 0));
    let client = &mut sim.clients[0];
    let (walker, own) = client.world().iter::<Walker>().next().unwrap();
    assert!(own.steps > 200 && own.steps == sim.server.get(walker).unwrap().steps);
    assert_eq!(client.get(clock).unwrap().hour, 30);
    assert_eq!(Vec::from_iter(client.drain::<(u32, bool)>()), cooed);
    assert!(
        replies
            .iter_mut()
            .map(|it| it.poll().unwrap().unwrap())
            .eq(1..=30)
    );
}

#[test]
fn a_message_between_players_takes_no_longer() {
    let frames = [0.0, 1.0].map(|share| {
        let mut sim = square(
            Config::default(),
            2,
            &Config::default().link(Link::perfect().round_trip(ms(60))),
        );
        toil(&mut sim, share, 2 * SECOND);
        let to = To::Peer(sim.peer(1));
        sim.clients[0]
            .send(to, MessageKind::Bulk, vec![1; 200_000])
            .unwrap();
        (0..1000).position(|_| {
            let frame = sim.frame;
            toil(&mut sim, share, frame);
            sim.clients[1].messages().count() == 1
        })
    });
    let [usual, overloaded] = frames.map(Option::unwrap);
    assert!(overloaded <= 2 * usual, "{frames:?}");
}

#[test]
fn a_client_draws_what_it_is_still_sent_evenly() {
    let mut sim = lone_player();
    let pigeons = [10.0, 50.0].map(|x| spawn(&mut sim.server, Pigeon::at(x)));
    for _ in 0..6 {
        toil(&mut sim, 1.0, ms(200));
        toil(&mut sim, 0.9, 3 * SECOND);
        for _ in 0..30 {
            let ages = |sim: &Sim<Square>| pigeons.map(|it| sim.clients[0].get(it).unwrap().age);
            let (before, frame) = (ages(&sim), sim.frame);
            toil(&mut sim, 0.9, frame);
            for (before, after) in before.into_iter().zip(ages(&sim)) {
                let pace = (after - before) / frame.as_secs_f32() / 30.0;
                assert!((pace - 1.0).abs() < 0.15, "{pace}");
            }
        }
    }
    assert!(is_shedding(&sim));
}

#[test]
fn a_late_server_runs_every_tick_and_sends_only_the_newest_state() {
    let mut sim = lone_player();
    let pigeon = spawn(&mut sim.server, Pigeon::at(10.0));
    sim.run(SECOND);
    let states = record(&sim.lines[0], |it| it.kind == PacketKind::State);
    let before = sim.server.get(pigeon).unwrap().beats;
    let now = sim.network().advance(ms(200));
    sim.server.update_at(now);
    sim.network().advance(Duration::ZERO);
    assert_eq!(
        (
            sim.server.get(pigeon).unwrap().beats - before,
            states.take().len()
        ),
        (6, 1)
    );
}
