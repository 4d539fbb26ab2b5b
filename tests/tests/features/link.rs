//! The link simulator, measured by the unreliable messages of a session, which wait for no view.

use std::time::Duration;

use crate::support::traffic::{SECOND, ms};
use tickwire::{
    Conditions, Message, MessageKind, To, Trace,
    prelude::*,
    testing::{Direction, Sim},
};

const TICK: Duration = ms(5);
const BOTH: [Direction; 2] = [Direction::Up, Direction::Down];

#[net_game(schema = "link.toml")]
struct Range;

/// The messages that arrived in one direction, in order: each one's number, and its ticks under way.
type Arrived = Vec<(u32, u32)>;

fn range(seed: u64) -> Sim<Range> {
    let mut sim = Sim::dedicated(Range, Config::default().seed(seed));
    sim.join(Link::perfect());
    // With an input, reports and pulses flow on every tick, whatever is lost in their direction.
    sim.clients[0].set_input(());
    sim.run(ms(100));
    sim
}

/// Sends a message each way on each of `count` ticks. Returns what went up, and what came down.
fn probe(sim: &mut Sim<Range>, count: u32, padding: usize) -> [Arrived; 2] {
    let [mut up, mut down] = [Arrived::new(), Arrived::new()];
    let number = |message: Message| u32::from_le_bytes(*message.bytes().first_chunk().unwrap());
    for now in 0..count + 200 {
        if now < count {
            let (kind, bytes) = (
                MessageKind::Unreliable,
                [&now.to_le_bytes(), &*vec![0; padding]].concat(),
            );
            sim.clients[0].send(To::Server, kind, &*bytes).unwrap();
            sim.server.send(To::All, kind, bytes).unwrap();
        }
        sim.step();
        // The server is updated before the client, so it hears of a message a step later.
        up.extend(sim.server.messages().map(number).map(|n| (n, now - n - 1)));
        down.extend(sim.clients[0].messages().map(number).map(|n| (n, now - n)));
    }
    [up, down]
}

fn flawless(count: u32, ticks: u32) -> Arrived {
    (0..count).map(|number| (number, ticks)).collect()
}

fn one_way(direction: Direction, conditions: Conditions) -> Link {
    match direction {
        Direction::Up => Link::new(conditions, Conditions::default()),
        Direction::Down => Link::new(Conditions::default(), conditions),
    }
}

/// Probes a link with `conditions` each way in turn, and checks that the other way is untouched.
fn each_way(conditions: Conditions, count: u32, padding: usize) -> [Arrived; 2] {
    BOTH.map(|direction| {
        let mut sim = range(1);
        sim.clients[0].set_link(one_way(direction, conditions.clone()));
        let mut arrived = probe(&mut sim, count, padding);
        arrived.rotate_left(usize::from(direction == Direction::Down));
        let [affected, other] = arrived;
        assert_eq!(other, flawless(count, 0));
        affected
    })
}

#[track_caller]
fn assert_near(measured: usize, expected: usize, margin: usize) {
    assert!(
        measured.abs_diff(expected) <= margin,
        "{measured} is not within {margin} of {expected}"
    );
}

/// The ticks that a delay of 50 ms shows as. On the way up, one of them hides in the step.
fn ticks_of_50_ms(direction: Direction) -> u32 {
    10 - u32::from(direction == Direction::Up)
}

#[test]
fn a_delay_holds_every_packet_equally() {
    let arrived = each_way(Conditions::default().delay(ms(50)), 100, 0);
    assert_eq!(arrived, BOTH.map(|way| flawless(100, ticks_of_50_ms(way))));
}

#[test]
fn jitter_spreads_the_delay_and_keeps_the_order() {
    let conditions = Conditions::default().delay(ms(50)).jitter(ms(20));
    for (way, arrived) in BOTH.into_iter().zip(each_way(conditions, 1000, 0)) {
        assert!(arrived.iter().map(|it| it.0).eq(0..1000));
        let extra = || arrived.iter().map(|it| it.1 - ticks_of_50_ms(way));
        assert_eq!((extra().min(), extra().max()), (Some(1), Some(4)));
    }
}

#[test]
fn loss_takes_its_share() {
    for arrived in each_way(Conditions::default().loss(0.25), 2000, 0) {
        // Three standard deviations.
        assert_near(arrived.len(), 1500, 58);
    }
    assert_eq!(each_way(Conditions::default().loss(1.0), 50, 0), [[], []]);
}

#[test]
fn burst_loss_takes_its_share_in_runs() {
    for arrived in each_way(Conditions::default().burst_loss(0.2, 20), 6000, 0) {
        assert_near(arrived.len(), 4800, 270);
        // Pulses and reports are lost among the messages, and there is at most one of them a tick.
        let gaps = arrived.windows(2).map(|pair| pair[1].0 - pair[0].0 - 1);
        assert!(gaps.filter(|&gap| gap > 0).all(|gap| gap >= 10));
    }
}

#[test]
fn duplicates_double_the_bytes_and_deliver_no_message_twice() {
    let mut sim = range(1);
    sim.clients[0].set_link(one_way(
        Direction::Down,
        Conditions::default().duplicates(1.0),
    ));
    let counts = |sim: &Sim<Range>| {
        let server = sim.server.peer_stats(sim.peer(0)).unwrap();
        let received = sim.clients[0].stats().unwrap().bytes_received;
        (server.bytes_sent, received)
    };
    let before = counts(&sim);
    assert_eq!(probe(&mut sim, 100, 0), [0, 0].map(|n| flawless(100, n)));
    let after = counts(&sim);
    assert_eq!(after.1 - before.1, 2 * (after.0 - before.0));
}

#[test]
fn reordering_holds_its_share_back_for_20_to_60_ms() {
    for mut arrived in each_way(Conditions::default().reordering(0.1), 2000, 0) {
        assert!(!arrived.is_sorted());
        arrived.sort();
        assert!(arrived.iter().map(|it| it.0).eq(0..2000));
        arrived.retain(|it| it.1 > 0);
        assert_near(arrived.len(), 200, 40);
        assert!(arrived.iter().all(|it| (4..=12).contains(&it.1)));
    }
}

/// The messages that arrived during these ticks.
fn during(arrived: &Arrived, ticks: std::ops::Range<u32>) -> usize {
    let times = arrived.iter().map(|(sent, transit)| sent + transit);
    times.filter(|time| ticks.contains(time)).count()
}

#[test]
fn bandwidth_caps_the_rate_and_its_queue_caps_the_delay() {
    // Each message is about 1,000 bytes on the link, so this carries half of them, less a tenth for
    // the reports or pulses of each tick.
    let conditions = Conditions::default().bandwidth(800_000).queue_bytes(10_000);
    for arrived in each_way(conditions, 1000, 930) {
        assert_near(during(&arrived, 200..1000), 360, 20);
        let slowest = arrived.iter().map(|it| it.1).max().unwrap();
        assert_near(slowest as usize, 20, 2);
    }
}

#[test]
fn a_trace_sets_the_capacity_over_time_and_repeats() {
    // 75 kB in the first half of each second, and then nothing until its end.
    let times = (1..50).map(|n| n * 10).chain([1000]);
    let trace = Trace::parse(&times.map(|n| format!("{n}\n")).collect::<String>()).unwrap();
    for arrived in each_way(Conditions::default().trace(trace), 800, 930) {
        for second in [200, 400, 600] {
            assert_near(during(&arrived, second - 5..second + 100), 75, 8);
            assert_eq!(during(&arrived, second + 100..second + 195), 0);
        }
    }
}

#[test]
fn the_link_changes_while_running_from_either_end() {
    let mut sim = range(1);
    let slow = Link::perfect().round_trip(ms(100));
    let expected = BOTH.map(|way| flawless(20, ticks_of_50_ms(way)));
    sim.server.set_link(slow.clone());
    assert_eq!(probe(&mut sim, 20, 0), expected);
    sim.clients[0].set_link(Link::perfect());
    assert_eq!(probe(&mut sim, 20, 0), [0, 0].map(|n| flawless(20, n)));
    sim.lines[0].set_link(slow);
    assert_eq!(probe(&mut sim, 20, 0), expected);
}

#[test]
fn both_ends_measure_the_round_trip_as_it_changes() {
    let mut sim = range(1);
    for round_trip in [40, 200, 40].map(ms) {
        sim.clients[0].set_link(Link::perfect().round_trip(round_trip));
        sim.run(6 * SECOND);
        let server = sim.server.peer_stats(sim.peer(0)).unwrap();
        for stats in [server, sim.clients[0].stats().unwrap()] {
            assert!(
                stats.round_trip.abs_diff(round_trip) < TICK / 5,
                "{stats:?}"
            );
        }
    }
}

#[test]
fn a_dedicated_servers_link_is_also_that_of_later_clients() {
    let link = Link::perfect().round_trip(ms(100));
    let mut configured = Sim::dedicated(Range, Config::default().link(link.clone()));
    let mut changed = Sim::dedicated(Range, Config::default());
    changed.server.set_link(link);
    for sim in [&mut configured, &mut changed] {
        sim.join(Link::perfect());
        let expected = BOTH.map(|way| flawless(20, ticks_of_50_ms(way)));
        assert_eq!(probe(sim, 20, 0), expected);
    }
}

#[test]
fn a_seed_fixes_the_faults() {
    let run = |seed| {
        let mut sim = range(seed);
        sim.clients[0].set_link(Link::bad());
        probe(&mut sim, 200, 0)
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}
