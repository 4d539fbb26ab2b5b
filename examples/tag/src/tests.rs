use std::time::Duration;

use tickwire::{prelude::*, testing::Sim};

use crate::game::{Controls, Runner, Tag};

#[test]
fn a_runner_moves_at_once_and_tags_what_it_sees() {
    let link = Link::perfect().round_trip(Duration::from_millis(100));
    let mut sim = Sim::new(Tag, 2, link);
    sim.run(Duration::from_secs(1));
    let [me, other] = [0, 1].map(|n| sim.clients[n].mine::<Runner>().unwrap());
    let place = |net: &Session<Tag>, id: Id<Runner>| net.get(id).unwrap().position;
    let (start, target) = (place(&sim.server, me), place(&sim.server, other));

    let run = (target - start).normalize();
    sim.clients[0].set_input(Controls { run });
    sim.run(Duration::from_millis(40));
    assert_ne!(place(&sim.clients[0], me), start);
    assert_eq!(place(&sim.server, me), start);

    sim.run_until(|sim| place(&sim.clients[0], me).distance(target) < 1.0);
    assert!(sim.clients[0].with(me, |runner, cx| runner.tag(cx)).is_ok());
    sim.run_until(|sim| sim.clients[1].get(me).unwrap().score == 1);
    assert_eq!(sim.clients[0].stats().unwrap().corrections, 0);
}
