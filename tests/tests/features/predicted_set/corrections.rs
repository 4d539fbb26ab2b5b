//! A correction says what differed, and the likely reason.

use tickwire::{Cause, Predict, prelude::*};
use tickwire_tests::{SECOND, ms, on_server};

use super::track::*;

#[test]
fn a_change_by_the_server_is_listed_with_its_field_both_values_and_its_tick() {
    let (mut sim, [own, _]) = race(&link(ms(100)));
    let tick = on_server(&mut sim.server, own, |it, cx| (it.x = 2.5, cx.tick()).1);
    sim.run(SECOND);
    let [it] = &Vec::from_iter(sim.clients[0].corrections())[..] else {
        panic!("one correction is expected");
    };
    assert_eq!(
        (it.entity, &*it.field, &*it.predicted, &*it.actual),
        (own.into(), "Runner.x", "0.0", "2.5")
    );
    assert_eq!(
        (it.cause, it.tick.0),
        (Cause::Unpredicted, (tick.0 + 1).next_multiple_of(2))
    );
    let line = format!(
        "Runner.x was 2.5 on tick {}, not 0.0: something unpredicted changed it",
        it.tick.0
    );
    assert_eq!(it.to_string(), line);
}

#[test]
fn a_late_input_is_named() {
    let (mut sim, _) = race(&link(ms(100)));
    let mut lossy = Link::perfect().round_trip(ms(100));
    lossy.up = lossy.up.loss(1.0);
    sim.lines[0].set_link(lossy);
    sim.clients[0].set_input(pace(5));
    sim.run(ms(100));
    sim.lines[0].set_link(Link::perfect().round_trip(ms(100)));
    sim.run(SECOND);
    let causes = Vec::from_iter(sim.clients[0].corrections().map(|it| it.cause));
    assert!(
        !causes.is_empty() && causes.iter().all(|&it| it == Cause::LateInput),
        "{causes:?}"
    );
}

#[test]
fn another_player_is_named() {
    let (mut sim, [_, other]) = race(&link(ms(100)));
    mark(&mut sim, other, Predict::Always);
    sim.run(SECOND);
    for step in 0..20 {
        sim.clients[1].set_input(pace(step));
        sim.run(ms(110));
    }
    let (causes, peer) = (
        Vec::from_iter(sim.clients[0].corrections().map(|it| it.cause)),
        sim.peer(1),
    );
    let stats = sim.clients[0].stats().unwrap();
    assert_eq!(
        (stats.corrections, stats.set_corrections),
        (0, causes.len() as u64)
    );
    assert!(
        !causes.is_empty() && causes.iter().all(|&it| it == Cause::OtherPlayer(peer)),
        "{causes:?}"
    );
}

#[test]
fn the_last_64_are_kept() {
    let (mut sim, [own, _]) = race(&link(ms(0)));
    for x in 1..=70_u8 {
        on_server(&mut sim.server, own, |it, _| it.x = x.into());
        sim.run(ms(100));
    }
    let kept = Vec::from_iter(sim.clients[0].corrections().map(|it| &*it.actual));
    assert_eq!((kept.len(), kept[0], kept[63]), (64, "7.0", "70.0"));
}
