//! While one client floods the server, its work stays bounded and the others keep their tick.

use std::time::Duration;

use tickwire::{
    prelude::*,
    testing::{Direction, Packet, PacketKind, Sim},
};
use tickwire_tests::{SECOND, departures, record};

use super::{forge::*, game::*};

const MIB: u64 = 1 << 20;
const FLOODER: usize = 0;
const BYSTANDER: usize = 1;

/// What a flood cost the server.
#[derive(Debug, Default)]
struct Toll {
    /// The bytes that it read, up to the update in which it dropped the flooder.
    read: u64,
    /// The most that it allocated in one update.
    allocated: u64,
    reason: Option<Reason>,
}

/// Floods on each of 120 ticks. The bystander must get every one of them, on its own input.
#[track_caller]
fn flood(sim: &mut Sim<Depot>, mut burst: impl FnMut(&mut Sim<Depot>)) -> Toll {
    let (flooder, mut toll) = (sim.peer(FLOODER), Toll::default());
    let progress = |sim: &Sim<Depot>| {
        let stats = sim.server.peer_stats(sim.peer(BYSTANDER)).unwrap();
        (
            truck(sim, BYSTANDER).steps,
            [stats.inputs_late, stats.corrections],
        )
    };
    let (read, (steps, faults)) = (bytes_read(sim, flooder).unwrap(), progress(sim));
    for _ in 0..120 {
        if sim.clients[FLOODER].status() == Status::Joined {
            burst(sim);
        }
        let now = sim.network().advance(sim.frame);
        let memory = allocation_counter::measure(|| sim.server.update_at(now));
        sim.clients.iter_mut().for_each(|it| it.update_at(now));
        sim.network().advance(Duration::ZERO);
        toll.allocated = toll.allocated.max(memory.bytes_total);
        toll.read = bytes_read(sim, flooder).map_or(toll.read, |total| total - read);
    }
    assert_eq!(progress(sim), (steps + 120, faults));
    for (peer, reason) in departures(&mut sim.server) {
        assert_eq!(peer, flooder);
        toll.reason = reason;
    }
    toll
}

fn pair(config: Config) -> Sim<Depot> {
    depot(config, 2)
}

fn repeat(packet: Packet, count: usize) -> impl FnMut(&mut Sim<Depot>) {
    move |sim| (0..count).for_each(|_| sim.lines[FLOODER].inject(&packet))
}

fn large_calls(count: usize) -> impl FnMut(&mut Sim<Depot>) {
    move |sim| (0..count).for_each(|_| act(sim, FLOODER, |it, cx| it.load(cx, vec![1; 30_000])))
}

#[test]
fn a_flood_of_small_calls_ends_at_the_call_limit() {
    let toll = flood(&mut pair(Config::default()), |sim| {
        (0..1000).for_each(|_| act(sim, FLOODER, |it, cx| it.load(cx, vec![])));
    });
    assert_eq!(toll.reason, Some(Reason::TooManyCalls));
    assert!(toll.read < 20_000, "{toll:?}");
}

#[test]
fn a_flood_of_large_calls_ends_at_the_receive_budget() {
    // These are 7 MB a second, in far fewer calls than are allowed.
    let toll = flood(&mut pair(Config::default()), large_calls(4));
    assert_eq!(toll.reason, Some(Reason::TooManyCalls));
    assert!((2 * MIB..4 * MIB).contains(&toll.read), "{toll:?}");
}

#[test]
fn the_receive_budget_can_be_spent_for_ever_and_set_or_lifted() {
    for (budget, calls, is_dropped) in [
        (None, 1, false),
        (Some(500_000), 1, true),
        (Some(0), 4, false),
    ] {
        let config = budget.map_or(Config::default(), |bytes| {
            Config::default().receive_bytes_per_second(bytes)
        });
        let toll = flood(&mut pair(config), large_calls(calls));
        assert_eq!(toll.reason.is_some(), is_dropped, "{budget:?}: {toll:?}");
    }
}

#[test]
fn the_largest_call_fits_any_receive_budget() {
    let mut sim = depot(Config::default().receive_bytes_per_second(20_000), 1);
    act(&mut sim, 0, |it, cx| it.load(cx, vec![1; 65_000]));
    sim.run(SECOND);
    assert_eq!(truck(&sim, 0).cargo, 65_000);
}

#[test]
fn a_flood_of_packets_that_hold_no_call_ends_at_the_receive_budget() {
    let mut sim = pair(Config::default());
    let reports = record(&sim.lines[FLOODER], |it| it.kind == PacketKind::Report);
    sim.step();
    let voice = Packet::datagram(Direction::Up, [48, 0, 0, 0, 0, 0, 1, 7]);
    for packet in [
        reports.take().remove(0),
        voice,
        forge(CALLS).bits(0, 1).up(Some(MAIN)),
        forge(CALLS).bits(0, 17).up(None),
        forge(WRITES).bits(0, 25).up(None),
        forge(MARKER).bits(0, 1).up(Some(MAIN)),
        Packet::datagram(Direction::Up, [32, 0, 0]),
        Packet::message(Direction::Up, 3, [32, 2]),
    ] {
        let toll = flood(&mut pair(Config::default()), repeat(packet.clone(), 1000));
        assert_eq!(toll.reason, Some(Reason::TooManyCalls), "{packet:?}");
        let packets = toll.read / packet.bytes.len() as u64;
        assert!(packets < 25_000, "{packet:?}: {toll:?}");
    }
}

#[test]
fn a_message_in_empty_pieces_ends_at_the_receive_budget() {
    let mut sim = pair(Config::default());
    sim.lines[FLOODER].inject(&forge(MESSAGE).heading(100).up(Some(BULK)));
    let toll = flood(&mut sim, repeat(forge(MORE).up(Some(BULK)), 1000));
    assert_eq!(toll.reason, Some(Reason::TooManyCalls));
}

#[test]
fn a_huge_length_is_refused_before_anything_is_allocated_for_it() {
    let mut sim = pair(Config::default());
    let calls = record(&sim.lines[FLOODER], |it| it.stream == Some(MAIN));
    act(&mut sim, FLOODER, |it, cx| it.load(cx, vec![]));
    let tick = sim.clients[FLOODER].world().tick();
    sim.step();
    let real = calls.take().remove(0);
    let call = |rank, length| {
        let id = forge_after(CALLS, tick.0)
            .bits(1, 1)
            .bits(TRUCK, KIND_BITS)
            .golomb(0, 4)
            .golomb(1, 1);
        id.bits(rank, 2).golomb(length, 2).bits(0, 1).up(Some(MAIN))
    };
    let rank = (0..4).find(|&rank| call(rank, 0) == real).unwrap();

    for length in [17 * MIB, u32::MAX.into(), 1 << 60] {
        let fragment = forge(FRAGMENT).bits(1, 16).heading(length).golomb(0, 0);
        for packet in [
            call(rank, length),
            forge(MESSAGE).heading(length).up(Some(RELIABLE)),
            forge(MESSAGE).heading(length).up(Some(BULK)),
            fragment.up(None),
        ] {
            let toll = flood(&mut pair(Config::default()), repeat(packet, 10));
            assert!(
                matches!(toll.reason, Some(Reason::Malformed(_))),
                "{toll:?}"
            );
            assert!(toll.allocated < 64 << 10, "{toll:?}");
        }
    }
}

#[test]
fn a_length_that_is_allowed_takes_memory_only_as_its_bytes_come() {
    let (mut sim, mut number) = (pair(Config::default()), 0);
    sim.lines[FLOODER].inject(&forge(MESSAGE).heading(16 * MIB).up(Some(BULK)));
    let toll = flood(&mut sim, |sim| {
        number += 1000;
        let first = forge(FRAGMENT)
            .bits(number, 16)
            .heading(MIB / 2)
            .golomb(0, 0);
        sim.lines[FLOODER].inject(&first.packet(Direction::Up, None, &[0; 1024]));
    });
    assert!(
        toll.reason.is_none() && toll.allocated < 64 << 10,
        "{toll:?}"
    );
}

#[test]
fn a_datagram_over_1100_bytes_drops_its_sender() {
    let packet = Packet::datagram(Direction::Up, [32; 1101]);
    let toll = flood(&mut pair(Config::default()), repeat(packet, 1));
    let cause = "a datagram of 1101 bytes is past the limit of 1100";
    assert_eq!(toll.reason, Some(Reason::Malformed(cause.to_owned())));
}

#[test]
fn silent_connections_make_way_for_a_player_and_cost_the_others_nothing() {
    let mut sim = pair(Config::default());
    // Nobody updates these, so they open and never say hello.
    let mut silent = Vec::new();
    let toll = flood(&mut sim, |sim| {
        silent.extend((0..10).map(|_| sim.network().join::<tickwire::Bare>(Config::default()).0));
    });
    assert!(
        toll.reason.is_none() && toll.allocated < 64 << 10,
        "{toll:?}"
    );
    sim.join(Link::perfect());
    assert_eq!(sim.server.world().peers().len(), 3);

    let now = sim.network().now();
    silent.iter_mut().for_each(|it| it.update_at(now));
    let (refused, waiting) = silent.split_at(silent.len() + 1 - 1024);
    let full = Status::Refused(Reason::ServerFull);
    assert!(refused.iter().all(|it| it.status() == full));
    assert!(waiting.iter().all(|it| it.status() == Status::Connecting));
}

#[test]
fn a_busy_player_at_any_frame_rate_stays_within_a_quarter_of_the_default_rates() {
    for frames_per_second in [30, 10_000] {
        let config = Config::default().calls_per_second(1000);
        let mut sim = depot(config.receive_bytes_per_second(512 << 10), 2);
        let start = |_: &mut Depot, cx: &mut ServerCx<Depot>| {
            cx.start_match(
                Tally::default(),
                &cx.peers(),
                MatchConfig::rollback().frame_rate(120),
            )
        };
        sim.server.with_server(start).unwrap().unwrap();
        sim.frame = SECOND / frames_per_second;
        // In each thirtieth of a second: 25 calls, 4 messages, a write and a large input.
        for turn in 0..150_u8 {
            act(&mut sim, 0, |it, cx| {
                (0..12).for_each(|_| it.load(cx, vec![turn; 200]));
                (0..12).for_each(|_| it.toss(cx, vec![turn; 200]));
                it.hand(cx, vec![turn; 100]);
                it.gear = turn;
            });
            let client = &mut sim.clients[0];
            for kind in [MessageKind::Unreliable, MessageKind::Reliable].repeat(2) {
                client.send(To::All, kind, vec![turn; 1000]).unwrap();
            }
            let (horn, route) = (Button::tapped(), vec![turn; 100]);
            client.set_input(Controls { horn, route });
            client.set_match_input(horn);
            sim.run(SECOND / 30);
        }
        sim.run(SECOND);
        assert_eq!(departures(&mut sim.server), []);
        assert_eq!(truck(&sim, 0).cargo, 150 * (24 * 200 + 100));
    }
}
