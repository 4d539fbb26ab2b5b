//! Each client is sent what its link can carry, most urgent first.

mod starvation;

use std::time::Duration;

use tickwire::{
    prelude::*,
    testing::{Direction, Sim, Verdict},
};
use tickwire_tests::{SECOND, departures, ms, spawn, spawn_for};

#[net_game(schema = "budget.toml")]
#[derive(Default)]
struct Hive {
    is_asleep: bool,
}

#[net_game]
impl Hive {
    #[on(peer_joined)]
    fn welcome(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        cx.spawn_for(peer, Keeper::default());
    }

    #[rpc(to = Observers)]
    fn hum(&mut self, cx: &mut ClientCx<Self>, words: Vec<u64>) {
        cx.emit(words.len());
    }
}

/// What changes on every tick, and does not compress.
#[derive(Wire, Clone, Copy, Default, PartialEq)]
struct Buzz {
    tick: u32,
    noise: u32,
}

impl Buzz {
    fn stir(&mut self, tick: Tick) {
        self.tick = tick.0 as u32;
        self.noise = (self.noise ^ self.noise >> 15)
            .wrapping_mul(0x9e37_79b1)
            .wrapping_add(self.tick);
    }
}

#[net_entity]
#[derive(Default)]
struct Keeper {
    #[replicated(codec = codecs::Position, position)]
    position: Vec3,
    #[replicated]
    buzz: Buzz,
}

#[net_entity]
impl Keeper {
    #[on(tick)]
    fn fidget(&mut self, cx: &mut ServerCx<Self>) {
        if cx.game().is_some_and(|hive| !hive.is_asleep) {
            self.buzz.stir(cx.tick());
        }
    }
}

#[net_entity]
#[derive(Default)]
struct Bee {
    #[replicated(codec = codecs::Position, position)]
    position: Vec3,
    #[replicated(on_change = heard)]
    buzz: Buzz,
    updates: u32,
}

#[net_entity]
impl Bee {
    fn heard(&mut self, _: &mut ClientCx<Self>, _: &Buzz, _: &Buzz) {
        self.updates += 1;
    }
}

#[net_entity(priority = 4)]
#[derive(Default)]
struct Queen {
    #[replicated(codec = codecs::Position, position)]
    position: Vec3,
    #[replicated(on_change = heard)]
    buzz: Buzz,
    updates: u32,
}

#[net_entity]
impl Queen {
    #[on(tick)]
    fn fidget(&mut self, cx: &mut ServerCx<Self>) {
        if cx.game().is_some_and(|hive| !hive.is_asleep) {
            self.buzz.stir(cx.tick());
        }
    }

    fn heard(&mut self, _: &mut ClientCx<Self>, _: &Buzz, _: &Buzz) {
        self.updates += 1;
    }
}

fn add_bees(sim: &mut Sim<Hive>, count: u32, distance: impl Fn(u32) -> f32) -> Vec<Id<Bee>> {
    let bee = |n| Bee {
        position: Vec3::X * distance(n),
        buzz: Buzz { tick: 0, noise: n },
        updates: 0,
    };
    (0..count).map(|n| spawn(&mut sim.server, bee(n))).collect()
}

/// Steps with `bees` buzzing. Returns how long each datagram of state took to reach the first client.
fn buzz(sim: &mut Sim<Hive>, bees: &[Id<Bee>], time: Duration) -> Vec<Duration> {
    let (end, mut transits) = (sim.network().now() + time, Vec::new());
    while sim.network().now() < end {
        sim.server.with_server(|_, cx| {
            for &id in bees {
                cx.with(id, |bee, cx| bee.buzz.stir(cx.tick())).unwrap();
            }
        });
        sim.step();
        for arrival in sim.clients[0].arrivals() {
            let sent = SECOND * arrival.tick.0 as u32 / 60;
            transits.push((sim.network().now() - arrival.age).saturating_sub(sent));
        }
    }
    transits.sort();
    transits
}

fn p99(sorted: &[Duration]) -> Duration {
    sorted[sorted.len() * 99 / 100]
}

fn received(sim: &Sim<Hive>, client: usize) -> u64 {
    sim.clients[client].stats().unwrap().bytes_received
}

/// The bytes a second that the first client gets, and the 99th percentile of their transit.
fn measure(sim: &mut Sim<Hive>, bees: &[Id<Bee>], seconds: u32) -> (u64, Duration) {
    let before = received(sim, 0);
    let transits = buzz(sim, bees, seconds * SECOND);
    (
        (received(sim, 0) - before) / u64::from(seconds),
        p99(&transits),
    )
}

fn rest(sim: &mut Sim<Hive>) {
    sim.server.with_server(|hive, _| hive.is_asleep = true);
    sim.converge();
}

fn link(round_trip: u64, bits_per_second: u64) -> Link {
    Link::perfect()
        .round_trip(ms(round_trip))
        .bandwidth(bits_per_second)
}

#[test]
fn the_rate_follows_the_link_down_and_up_without_queueing() {
    for round_trip in [40, 150] {
        let mut sim = Sim::new(Hive::default(), 1, link(round_trip, 10_000_000));
        let bees = add_bees(&mut sim, 1000, |_| 0.0);
        buzz(&mut sim, &bees, 3 * SECOND);
        let (demand, _) = measure(&mut sim, &bees, 2);
        assert!(demand > 110_000, "{demand}");

        for bits_per_second in [200_000, 600_000] {
            sim.lines[0].set_link(link(round_trip, bits_per_second));
            buzz(&mut sim, &bees, 2 * SECOND);
            let (rate, transit) = measure(&mut sim, &bees, 20);
            let share = rate as f64 * 8.0 / bits_per_second as f64;
            assert!(
                share > 0.6 && transit < ms(round_trip / 2 + 150),
                "{share} of {bits_per_second}, {transit:?}"
            );
        }

        sim.lines[0].set_link(link(round_trip, 10_000_000));
        buzz(&mut sim, &bees, 4 * SECOND);
        assert!(measure(&mut sim, &bees, 2).0 > demand * 9 / 10);
        rest(&mut sim);
    }
}

#[test]
fn random_loss_and_jitter_do_not_lower_the_rate() {
    let mut sim = Sim::new(Hive::default(), 1, Link::bad().loss(0.2));
    let bees = add_bees(&mut sim, 2000, |_| 0.0);
    buzz(&mut sim, &bees, 5 * SECOND);
    let updates = |sim: &Sim<Hive>| {
        sim.clients[0]
            .view::<Bee>()
            .map(|(_, it)| it.updates)
            .sum::<u32>()
    };
    let before = updates(&sim);
    buzz(&mut sim, &bees, 10 * SECOND);
    let share = f64::from(updates(&sim) - before) / (2000.0 * 300.0);
    assert!(share > 0.72, "{share}");
}

#[test]
fn a_longer_path_is_not_mistaken_for_a_queue() {
    let mut sim = Sim::new(Hive::default(), 1, Link::perfect().round_trip(ms(40)));
    let bees = add_bees(&mut sim, 500, |_| 0.0);
    buzz(&mut sim, &bees, 2 * SECOND);
    let (demand, _) = measure(&mut sim, &bees, 1);
    sim.lines[0].set_link(Link::perfect().round_trip(ms(240)));
    buzz(&mut sim, &bees, 2 * SECOND);
    let (rate, _) = measure(&mut sim, &bees, 2);
    assert!(rate > demand * 8 / 10, "{rate} of {demand}");
}

#[test]
fn a_floor_holds_the_budget_up_on_a_slow_link_and_a_cap_wins_over_it() {
    let lowest = |floor, cap| {
        let config = Config::default().min_state_bytes_per_second(floor);
        let mut sim = Sim::dedicated(Hive::default(), config.state_bytes_per_second(cap));
        sim.join(link(40, 200_000));
        let bees = add_bees(&mut sim, 500, |_| 0.0);
        let budgets = (0..50).map(|_| {
            buzz(&mut sim, &bees, SECOND / 10);
            sim.server.peer_stats(sim.peer(0)).unwrap().state_budget
        });
        budgets.min().unwrap()
    };
    assert!(lowest(0, 0) < 40_000);
    assert_eq!(lowest(40_000, 0), 40_000);
    assert_eq!(lowest(40_000, 10_000), 10_000);
}

#[test]
fn a_slow_client_does_not_slow_a_fast_one() {
    let mut sim = Sim::new(Hive::default(), 1, Link::perfect());
    sim.join(link(100, 100_000));
    let bees = add_bees(&mut sim, 500, |_| 0.0);
    buzz(&mut sim, &bees, 10 * SECOND);
    assert!(
        sim.clients[0]
            .view::<Bee>()
            .all(|(_, bee)| bee.updates > 290)
    );
    let budgets = [0, 1].map(|n| sim.server.peer_stats(sim.peer(n)).unwrap().state_budget);
    assert!(budgets[0] > 100_000 && budgets[1] < 20_000, "{budgets:?}");
    rest(&mut sim);
}

#[test]
fn a_tight_budget_goes_by_ownership_type_and_distance_and_starves_nothing() {
    for has_interest in [false, true] {
        let mut sim = Sim::dedicated(
            Hive::default(),
            Config::default().state_bytes_per_second(20_000),
        );
        if has_interest {
            sim.server
                .with_server(|_, cx| cx.set_interest(Interest::new().radius(100.0)));
        }
        sim.join(Link::perfect().round_trip(ms(50)));
        let distances = [10.0, 40.0, 90.0];
        let bees = add_bees(&mut sim, 900, |n| distances[n as usize % 3]);
        let queen = spawn(
            &mut sim.server,
            Queen {
                position: Vec3::X * 90.0,
                ..Queen::default()
            },
        );
        let peer = sim.peer(0);
        let own = spawn_for(
            &mut sim.server,
            peer,
            Bee {
                position: Vec3::X * 90.0,
                ..Bee::default()
            },
        );
        let all = [&bees[..], &[own]].concat();
        buzz(&mut sim, &all, 2 * SECOND);
        let (rate, _) = measure(&mut sim, &all, 18);
        assert!((16_000..20_500).contains(&rate), "{rate}");

        let client = &sim.clients[0];
        let least = |band: usize| {
            bees.iter()
                .skip(band)
                .step_by(3)
                .map(|&id| client.get(id).unwrap().updates)
                .min()
                .unwrap()
        };
        let [near, middle, far] = [0, 1, 2].map(least);
        let (queen, own) = (
            client.get(queen).unwrap().updates,
            client.get(own).unwrap().updates,
        );
        let counts = format!("own {own}, queen {queen}, near {near}, middle {middle}, far {far}");
        assert!(own > 580 && far > 20, "{counts}");
        assert!(
            near > middle * 3 / 2 && middle > far * 3 / 2 && queen > far * 3,
            "{counts}"
        );
        rest(&mut sim);
    }
}

#[test]
fn a_players_own_entities_cannot_starve_the_others() {
    let mut sim = Sim::dedicated(
        Hive::default(),
        Config::default().state_bytes_per_second(10_000),
    );
    sim.join(Link::perfect());
    let (peer, mut bees) = (sim.peer(0), add_bees(&mut sim, 64, |_| 400.0));
    bees.extend((0..500).map(|noise| {
        spawn_for(
            &mut sim.server,
            peer,
            Bee {
                buzz: Buzz { tick: 0, noise },
                ..Bee::default()
            },
        )
    }));
    buzz(&mut sim, &bees, 10 * SECOND);
    let least = sim.clients[0]
        .view::<Bee>()
        .map(|(_, bee)| bee.updates)
        .min();
    assert!(least > Some(10), "{least:?}");
}

#[test]
fn a_big_late_join_completes_with_progress_and_the_avatar_first_and_slows_nobody() {
    let mut sim = Sim::new(Hive::default(), 1, Link::perfect().round_trip(ms(50)));
    let bees = add_bees(&mut sim, 80_000, |n| (n % 500) as f32);
    let movers: Vec<_> = bees.iter().copied().step_by(100).collect();
    buzz(&mut sim, &movers, 5 * SECOND);

    let late = sim.connect(Config::default().link(link(50, 5_000_000).loss(0.02)));
    let (mut fractions, mut is_sent, mut messages) = (Vec::new(), false, Vec::new());
    let (start, updates) = (
        sim.network().now(),
        sim.clients[0].get(movers[0]).unwrap().updates,
    );
    while messages.is_empty() {
        assert!(sim.network().now() < start + 60 * SECOND);
        assert!(
            buzz(&mut sim, &movers, ms(1))
                .iter()
                .all(|&transit| transit < ms(45))
        );
        let client = &mut sim.clients[late];
        if let Some(peer) = client
            .local_peer()
            .filter(|_| !std::mem::replace(&mut is_sent, true))
        {
            sim.server
                .send(To::Peer(peer), MessageKind::Bulk, vec![7; 16 << 20])
                .unwrap();
        }
        if let Some(loading) = client.loading() {
            assert!(loading.total == 80_003 && client.status() == Status::Connecting);
            assert!(client.mine::<Keeper>().is_some());
            fractions.push(loading.fraction());
        }
        messages.extend(client.messages());
    }
    fractions.dedup();
    assert!(
        fractions.len() > 10 && fractions.is_sorted(),
        "{fractions:?}"
    );
    assert!(messages[0].bytes() == vec![7; 16 << 20]);
    assert_eq!(sim.clients[late].view::<Bee>().count(), 80_000);
    let sends = (sim.network().now() - start).as_secs_f64() * 30.0;
    assert!(f64::from(sim.clients[0].get(movers[0]).unwrap().updates - updates) > sends - 2.0);
    assert!(f64::from(sim.clients[late].get(movers[0]).unwrap().updates) > sends / 2.0);
    rest(&mut sim);
}

#[test]
fn a_slow_reader_alone_is_dropped_before_its_backlog_passes_the_cap() {
    const CAP: usize = 1 << 20;
    let mut sim = Sim::dedicated(Hive::default(), Config::default().backlog_bytes(CAP));
    for _ in 0..20 {
        sim.join(Link::perfect().round_trip(ms(50)));
    }
    sim.run(SECOND);
    // It still reports, so it stays connected, but it takes nothing off its streams.
    sim.lines[19].filter(|it| match (it.direction, it.stream) {
        (Direction::Down, Some(_)) => Verdict::Drop,
        _ => Verdict::Pass,
    });
    let (slow, mut calls, mut peak) = (sim.peer(19), 0, 0);
    let before = sim.server.peer_stats(slow).unwrap().state_bits / 8;
    while let Some(stats) = sim.server.peer_stats(slow) {
        peak = stats.bytes_sent - (stats.state_bits / 8 - before);
        assert!(calls < 60_000);
        for _ in 0..17 {
            sim.server
                .with_server(|hive, cx| hive.hum(cx, vec![u64::MAX / 3; 16]));
            calls += 1;
        }
        sim.step();
    }
    assert!(
        (CAP as u64 * 9 / 10..CAP as u64 * 11 / 10).contains(&peak),
        "{peak}"
    );
    assert_eq!(departures(&mut sim.server), [(slow, Some(Reason::TooSlow))]);
    sim.run(SECOND);
    for client in &mut sim.clients[..19] {
        assert_eq!(client.drain::<usize>().count(), calls);
    }
}

#[test]
fn state_stays_fresh_when_the_link_collapses_under_a_bulk_message() {
    // The window grows and is cut in a cycle, and the link may collapse at any point of it.
    let slowest = Vec::from_iter((0..24).map(|phase| collapse(3 * SECOND + ms(50) * phase)));
    assert!(slowest.iter().all(|&it| it < ms(25 + 150)), "{slowest:?}");
}

/// Returns the 99th percentile of the transit times, from 2 s after the collapse.
fn collapse(at: Duration) -> Duration {
    let mut sim = Sim::new(Hive::default(), 1, link(50, 10_000_000));
    let bees = add_bees(&mut sim, 60, |_| 0.0);
    sim.server
        .send(To::All, MessageKind::Bulk, vec![0; 16 << 20])
        .unwrap();
    buzz(&mut sim, &bees, at);
    sim.lines[0].set_link(link(50, 200_000));
    buzz(&mut sim, &bees, 2 * SECOND);
    let transits = buzz(&mut sim, &bees, 8 * SECOND);
    assert!(transits.len() > 100, "{at:?}: {}", transits.len());
    sim.lines[0].set_link(link(50, 10_000_000));
    buzz(&mut sim, &bees, 20 * SECOND);
    assert_eq!(sim.clients[0].messages().count(), 1);
    p99(&transits)
}
