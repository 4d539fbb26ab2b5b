//! Bots play over a cellular link that goes dead for seconds at a time, in virtual time.

use std::time::Duration;

use arena::{
    bot::Bot,
    game::{self, Arena, Crate, Drone, Player},
};
use tickwire::{Trace, prelude::*, testing::Sim};

const BOTS: usize = 4;

/// A trace of stretches, each with its length and the gap between its packets, in milliseconds.
fn trace(stretches: &[(usize, Option<usize>)]) -> Trace {
    let (mut text, mut start) = (String::new(), 0);
    for &(length, gap) in stretches {
        if let Some(gap) = gap {
            text.extend(
                (start..start + length)
                    .step_by(gap)
                    .map(|it| format!("{it}\n")),
            );
        }
        start += length;
    }
    Trace::parse(&text).unwrap()
}

#[test]
fn clients_stay_connected_through_outages_and_converge_on_what_is_in_range() {
    let (fast, slow, dead) = (Some(3), Some(80), None);
    let mut link = Link::perfect().round_trip(Duration::from_millis(60));
    // Each direction fails alone, and then both do.
    link.down = link.down.trace(trace(&[
        (3000, fast),
        (3000, dead),
        (3000, slow),
        (5000, fast),
        (4000, dead),
        (12_000, fast),
    ]));
    link.up = link.up.trace(trace(&[
        (9000, fast),
        (2000, dead),
        (4000, slow),
        (4000, dead),
        (11_000, fast),
    ]));
    let mut sim = Sim::dedicated(Arena::new(true), game::config());
    for _ in 0..BOTS {
        sim.connect(game::config().link(link.clone()));
    }
    sim.run_until(|sim| sim.clients.iter().all(|net| net.status() == Status::Joined));

    let mut bots: Vec<_> = (0..BOTS as u64).map(Bot::new).collect();
    let (mut stalest, mut most_withheld) = (Duration::ZERO, 0);
    while sim.network().now() < Duration::from_secs(23) {
        let is_over = sim.network().now() > Duration::from_secs(20);
        sim.server.with_server(|arena, _| arena.is_over = is_over);
        sim.step();
        for (bot, net) in bots.iter_mut().zip(&mut sim.clients) {
            bot.play(net);
            assert_eq!(net.status(), Status::Joined);
            stalest = stalest.max(net.stats().unwrap().state_age);
            let stats = sim.server.peer_stats(net.local_peer().unwrap()).unwrap();
            most_withheld = most_withheld.max(stats.withheld.by_radius);
        }
    }
    assert!(stalest > Duration::from_secs(3), "{stalest:?}");
    assert!(most_withheld > 0);

    sim.converge();
    for net in &sim.clients {
        let me = sim.server.get(net.mine::<Player>().unwrap()).unwrap();
        for (id, it) in sim.server.view::<Crate>() {
            let distance = it.position.distance(me.position);
            // The hysteresis keeps a crate that has been in range for a tenth further.
            match net.get(id) {
                Some(_) => assert!(distance <= 1.1 * game::RANGE, "{distance}"),
                None => assert!(distance > game::RANGE, "{distance}"),
            }
        }
        assert_eq!(net.view::<Player>().count(), BOTS);
        assert_eq!(net.view::<Drone>().count(), 50);
    }
}
