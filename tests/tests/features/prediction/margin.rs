//! How early inputs aim to arrive.

use tickwire::{Stats, prelude::*, testing::Sim};
use tickwire_tests::{SECOND, ms};

use crate::support::camp::{Camp, Stride};

/// Walks with an input that changes on every frame, and stalls for 50 ms once. Gives the server's
/// counts before and after.
fn stall(config: Config) -> [Stats; 2] {
    let mut sim = Sim::dedicated(Camp::default(), Config::default());
    sim.connect(config.link(Link::perfect().round_trip(ms(100))));
    sim.frame = ms(5);
    let walk = |sim: &mut Sim<Camp>| {
        for step in 0..800 {
            sim.clients[0].set_input(Stride(step as u8));
            sim.step();
        }
        sim.server.peer_stats(sim.peer(0)).unwrap().clone()
    };
    sim.run(SECOND);
    let before = walk(&mut sim);
    for _ in 0..9 {
        let now = sim.network().advance(ms(5));
        sim.server.update_at(now);
    }
    [before, walk(&mut sim)]
}

#[test]
fn a_longer_input_margin_rides_out_a_stall() {
    let [before, after] = stall(Config::default());
    assert!(before.input_lead < ms(30), "{before:?}");
    assert!(after.inputs_late > before.inputs_late && after.corrections > before.corrections);

    let [before, after] = stall(Config::default().input_margin(ms(60)));
    assert!((ms(55)..ms(80)).contains(&before.input_lead), "{before:?}");
    assert_eq!((after.inputs_late, after.corrections), (0, 0));
}

#[test]
fn no_input_margin_is_so_long_that_inputs_are_refused() {
    let [_, after] = stall(Config::default().input_margin(60 * SECOND));
    assert_eq!((after.inputs_refused, after.inputs_late), (0, 0));
}
