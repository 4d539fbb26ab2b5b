//! Cost follows what moves, wherever it was spawned, and nothing else shows how that is done.

use std::time::Duration;

use tickwire::{Past, Viewpoint, prelude::*, testing::Sim};
use tickwire_tests::{SECOND, ms, on_server, spawn};

#[net_game(schema = "sparse.toml")]
struct Meadow;

#[net_game]
impl Meadow {
    #[rpc(to = Server, with_input, require_owner = false)]
    fn survey(&mut self, cx: &mut ServerCx<Self>) {
        cx.emit(cx.rewind().unwrap());
    }
}

#[net_entity]
#[derive(Default)]
struct Hare {
    #[replicated(position, interpolate)]
    position: Vec3,
    #[replicated]
    marks: [u32; 20],
    #[server_only]
    is_running: bool,
}

#[net_entity]
impl Hare {
    #[on(tick)]
    fn run(&mut self, _: &mut ServerCx<Self>) {
        self.position.x += f32::from(self.is_running);
    }
}

fn meadow(hares: usize, link: Link) -> (Sim<Meadow>, Vec<Id<Hare>>) {
    let mut sim = Sim::new(Meadow, 1, link);
    let hares = Vec::from_iter((0..hares).map(|_| spawn(&mut sim.server, Hare::default())));
    sim.converge();
    (sim, hares)
}

/// One in each block.
fn spread(hares: &[Id<Hare>], first: usize) -> Vec<Id<Hare>> {
    hares[first..].iter().copied().step_by(64).collect()
}

fn set_running(sim: &mut Sim<Meadow>, hares: &[Id<Hare>], is_running: bool) {
    for &hare in hares {
        on_server(&mut sim.server, hare, |it, _| it.is_running = is_running);
    }
}

fn bits_in(sim: &mut Sim<Meadow>, time: Duration) -> u64 {
    let bits = |sim: &Sim<Meadow>| sim.clients[0].stats().unwrap().state_bits;
    let before = bits(sim);
    sim.run(time);
    bits(sim) - before
}

#[test]
fn spread_movers_cost_what_neighbours_do_whatever_has_moved_before() {
    let (mut sim, hares) = meadow(1024, Link::perfect().round_trip(ms(50)));
    let mut cost = |movers: &[Id<Hare>]| {
        set_running(&mut sim, movers, true);
        sim.run(7 * SECOND);
        let bits = bits_in(&mut sim, SECOND);
        set_running(&mut sim, movers, false);
        sim.converge();
        bits
    };
    let dense = cost(&hares[..16]);
    cost(&hares);
    for first in [20, 21, 20] {
        let bits = cost(&spread(&hares, first));
        assert!(
            bits < dense * 3 / 2,
            "{bits} bits, and {dense} for neighbours"
        );
    }
    sim.run(SECOND);
    assert_eq!(bits_in(&mut sim, 10 * SECOND), 0);
}

#[test]
fn a_mover_is_drawn_evenly_from_its_start_even_if_the_stream_is_late() {
    let (mut sim, hares) = meadow(512, Link::perfect().round_trip(ms(100)));
    let movers = spread(&hares, 3);
    sim.run(3 * SECOND);
    set_running(&mut sim, &movers, true);
    sim.run(ms(200));
    // The stream, which says where the rows have gone, stalls for as long as a loss would stall it.
    let held = tickwire_tests::hold(&sim.lines[0], |packet| packet.stream.is_some());
    for frame in 0..120 {
        if frame == 15 {
            assert!(!held.take().is_empty());
            sim.lines[0].unfilter();
            sim.lines[0].release();
        }
        let places = |sim: &Sim<Meadow>| {
            Vec::from_iter(
                movers
                    .iter()
                    .map(|&it| sim.clients[0].get(it).unwrap().position.x),
            )
        };
        let before = places(&sim);
        sim.step();
        for (before, after) in before.into_iter().zip(places(&sim)) {
            assert!(
                (after - before - 1.0).abs() < 0.1,
                "{before} to {after} on frame {frame}"
            );
        }
    }
}

#[test]
fn a_rewind_finds_each_as_it_was_drawn_while_it_starts_rests_and_despawns() {
    for has_interest in [false, true] {
        let (mut sim, hares) = meadow(512, Link::perfect().round_trip(ms(100)));
        let (early, late, peer) = (spread(&hares, 1), spread(&hares, 2), sim.peer(0));
        sim.server.with_server(|_, cx| {
            cx.set_viewpoint(peer, Viewpoint::Point(Vec3::ZERO));
            if has_interest {
                cx.set_interest(Interest::new().radius(1e6));
            }
        });
        sim.run(SECOND);
        let watched = [early[0], late[0], late[1]];
        let (mut drawn, mut rewound) = (Vec::new(), Vec::new());
        for frame in 0..600 {
            match frame {
                0 | 500 => set_running(&mut sim, &early, true),
                80 => set_running(&mut sim, &early, false),
                100 => set_running(&mut sim, &late, true),
                450 => drop(sim.server.with_server(|_, cx| cx.despawn(late[1]))),
                _ => {}
            }
            if frame < 580 {
                drawn.push(watched.map(|it| Some(sim.clients[0].get(it)?.position.x)));
                sim.clients[0].with_client(|game, cx| game.survey(cx));
            }
            sim.step();
            let pasts = sim.server.drain_server::<Past>();
            rewound.extend(pasts.map(|past| watched.map(|it| Some(past.get(it)?.position.x))));
        }
        assert_eq!(drawn.len(), rewound.len());
        for (drawn, rewound) in drawn.iter().flatten().zip(rewound.iter().flatten()) {
            let is_same = drawn
                .zip(*rewound)
                .map_or(drawn == rewound, |(a, b)| (a - b).abs() < 0.02);
            assert!(is_same, "{drawn:?} was drawn, and {rewound:?} rewound");
        }
    }
}

#[test]
fn a_long_rewind_finds_one_that_stopped_just_as_it_was_found_to_keep_moving() {
    for frames in 12..20 {
        let mut sim = Sim::dedicated(Meadow, Config::default().max_rewind(SECOND));
        sim.join(Link::perfect().round_trip(ms(600)));
        let hares = Vec::from_iter((0..256).map(|_| spawn(&mut sim.server, Hare::default())));
        sim.run(3 * SECOND);
        set_running(&mut sim, &spread(&hares, 0), true);
        let mut rewound = Vec::new();
        for frame in 0..120 {
            if frame == frames {
                set_running(&mut sim, &spread(&hares, 0), false);
            }
            sim.clients[0].with_client(|game, cx| game.survey(cx));
            sim.step();
            rewound.extend(
                sim.server
                    .drain_server::<Past>()
                    .map(|it| it.get(hares[0]).unwrap().position.x),
            );
        }
        assert!(
            rewound.is_sorted() && rewound.last() == Some(&(frames as f32)),
            "{rewound:?}"
        );
    }
}

#[test]
fn a_late_joiner_and_a_late_rule_of_interest_find_the_movers_where_they_are() {
    let bad = Link::perfect().round_trip(ms(120)).loss(0.2);
    let (mut sim, hares) = meadow(512, bad.clone());
    let movers = spread(&hares, 5);
    set_running(&mut sim, &movers, true);
    sim.run(2 * SECOND);
    sim.join(bad);
    let keep_up = |sim: &mut Sim<Meadow>| {
        sim.run(3 * SECOND);
        for (client, &hare) in sim
            .clients
            .iter()
            .flat_map(|it| movers.iter().map(move |id| (it, id)))
        {
            let behind =
                sim.server.get(hare).unwrap().position.x - client.get(hare).unwrap().position.x;
            assert!(behind < 30.0, "{behind}");
        }
    };
    keep_up(&mut sim);
    sim.server
        .with_server(|_, cx| cx.set_interest(Interest::new()));
    keep_up(&mut sim);
    set_running(&mut sim, &movers, false);
    sim.converge();
}

#[test]
fn a_late_joiner_is_sent_nothing_of_what_a_mover_used_to_be() {
    let cost = |mark: u32| {
        let (mut sim, hares) = meadow(512, Link::perfect());
        let set_marks = |sim: &mut Sim<Meadow>, mark| {
            for hare in spread(&hares, 5) {
                on_server(&mut sim.server, hare, |it, _| it.marks = [mark; 20]);
            }
        };
        set_marks(&mut sim, mark);
        set_running(&mut sim, &spread(&hares, 5), true);
        sim.run(2 * SECOND);
        set_marks(&mut sim, 1);
        let late = sim.join(Link::perfect());
        set_running(&mut sim, &spread(&hares, 6), true);
        sim.run(SECOND);
        sim.clients[late].stats().unwrap().state_bits
    };
    assert_eq!(cost(2), cost(0x1234_5678));
}

#[test]
fn a_lone_mover_pays_little_for_its_still_fields() {
    let (mut sim, hares) = meadow(1, Link::perfect().round_trip(ms(50)));
    set_running(&mut sim, &hares, true);
    sim.run(SECOND);
    let bits = bits_in(&mut sim, SECOND) / 60;
    assert!(bits <= 36, "{bits} bits a send");
}

#[test]
fn an_entity_that_is_like_a_recent_one_spawns_for_a_few_bits() {
    let (mut sim, _) = meadow(0, Link::perfect());
    let mut cost = |seed: u32, x: f32| {
        let hare = Hare {
            position: Vec3::X * x,
            marks: std::array::from_fn(|n| (seed + n as u32).wrapping_mul(0x9e37_79b9)),
            is_running: false,
        };
        spawn(&mut sim.server, hare);
        let bits = bits_in(&mut sim, ms(200));
        sim.converge();
        bits
    };
    assert!((1..20).all(|seed| cost(seed * 100, 1.0) > 600));
    assert!(cost(300, 1.0) < 40 && cost(500, 2.0) < 60);
}

#[test]
fn a_server_gives_back_the_history_of_a_crowd_that_has_gone_or_come_to_rest() {
    let held = |count, stays: bool| {
        let (mut sim, hares) = meadow(count, Link::perfect());
        set_running(&mut sim, &hares, true);
        sim.run(ms(1500));
        set_running(&mut sim, &hares, false);
        (sim.server).with_server(|_, cx| {
            hares
                .iter()
                .filter(|_| !stays)
                .for_each(|&it| cx.despawn(it))
        });
        sim.run(4 * SECOND);
        let Sim { server, .. } = sim;
        -allocation_counter::measure(|| drop(server)).bytes_current
    };
    // Their frames took 7,500 bytes each.
    let each = [false, true].map(|stays| (held(2000, stays) - held(1000, stays)) / 1000);
    assert!(each[0] < 500 && each[1] < 1000, "{each:?} bytes each");
}
