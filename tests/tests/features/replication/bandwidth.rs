//! The swarm workloads keep to their bits, and a steady tick allocates nothing.
//!
//! The cases are the benchmark's with fewer entities and clients, which costs a little more a mover.

#[path = "../../../../runtime/benches/swarm/games.rs"]
mod games;
#[path = "../../../../runtime/benches/swarm/run.rs"]
mod run;
#[path = "../../../../runtime/benches/swarm/workload.rs"]
#[expect(dead_code, reason = "only the benchmark reads times")]
mod workload;

use run::{Links, Outcome};
use workload::{CASES, Case, GROWTH};

fn play(name: &str, entities: u32, links: Links) -> Outcome {
    let mut cases = CASES.into_iter().chain(GROWTH);
    let case = cases.find(|case| case.name == name).unwrap();
    let outcome = run::run(
        Case {
            entities,
            clients: 6,
            ..case
        },
        links,
    );
    assert!(outcome.figures.is_exact);
    outcome
}

#[track_caller]
fn assert_bits(name: &str, entities: u32, most: [f64; 2]) {
    let bits = [Links::Clean, Links::Mixed]
        .map(|links| play(name, entities, links).figures.bits_per_mover);
    assert!(bits[0] <= most[0] && bits[1] <= most[1], "{bits:?}");
}

#[test]
fn circling_movers_keep_to_their_bits() {
    assert_bits("A", 256, [10.0, 22.0]);
}

#[test]
fn sparse_movers_take_no_more_bits_than_dense_ones() {
    assert_bits("B", 2560, [10.0, 22.0]);
    assert_bits("B-entities", 25_600, [10.0, 22.0]);
}

#[test]
fn a_lone_mover_keeps_no_history_of_its_neighbours() {
    let [idle, moving] =
        ["D", "B-entities"].map(|name| play(name, 25_600, Links::Mixed).server_bytes);
    assert!(
        moving < idle * 3 / 2,
        "{moving} bytes, and {idle} with no movers"
    );
}

#[test]
fn lossless_movers_keep_to_their_bits() {
    assert_bits("A-f32", 256, [60.0, 85.0]);
}

#[test]
fn rough_movers_keep_to_their_bits() {
    assert_bits("A-rough", 256, [22.0, 56.0]);
}

#[test]
fn movers_within_a_radius_keep_to_their_bits() {
    assert_bits("E", 1600, [25.0, 25.0]);
}

#[test]
fn an_idle_world_sends_no_state() {
    assert_bits("D", 1000, [0.0, 0.0]);
}

#[test]
fn a_steady_tick_allocates_nothing() {
    for (name, entities) in [("A", 256), ("A", 1000), ("B", 1280), ("D", 1000)] {
        let ticks = play(name, entities, Links::Clean).allocating_ticks;
        assert_eq!(ticks, [0, 0], "{name} with {entities} entities");
    }
}
