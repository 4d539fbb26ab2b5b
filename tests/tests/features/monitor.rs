//! The figures behind each engine's overlay.

use tickwire::{Bare, monitor::Monitor, prelude::*, testing::Sim};
use tickwire_tests::ms;

fn watch(sim: &mut Sim<Bare>, monitor: &mut Monitor, frames: usize) -> usize {
    let frame = |_: &usize| {
        sim.step();
        monitor.sample(sim.clients[0].now(), sim.clients[0].stats())
    };
    (0..frames).filter(frame).count()
}

#[test]
fn it_follows_a_link_that_changes_and_keeps_twelve_seconds() {
    let (mut sim, mut monitor) = (Sim::new(Bare, 1, Link::perfect()), Monitor::default());
    assert!(
        monitor
            .graphs()
            .all(|it| it.value == "-" && it.bars.is_empty())
    );
    assert_eq!(watch(&mut sim, &mut monitor, 600), 100);
    sim.clients[0].set_link(Link::perfect().round_trip(ms(400)));
    watch(&mut sim, &mut monitor, 600);

    let trip = monitor.graphs().next().unwrap();
    let newest: u32 = trip.value.strip_suffix(" ms").unwrap().parse().unwrap();
    assert!((380..450).contains(&newest), "{trip:?}");
    assert_eq!((trip.name, trip.bars.len()), ("round trip", Monitor::BARS));
    assert!(trip.bars[0] > 0.9 && trip.bars[Monitor::BARS - 1] < 0.1);
    assert!(
        monitor
            .graphs()
            .flat_map(|it| it.bars)
            .all(|it| (0.0..=1.0).contains(&it))
    );
}

#[test]
fn it_starts_again_when_the_counts_do() {
    let mut monitor = Monitor::default();
    watch(&mut Sim::new(Bare, 1, Link::perfect()), &mut monitor, 600);
    watch(&mut Sim::new(Bare, 1, Link::perfect()), &mut monitor, 2);
    assert!(monitor.graphs().all(|it| it.bars.len() == 1));
    assert!(monitor.sample(ms(0), None));
    assert!(monitor.figures().all(|it| it.1 == "-"));
}
