//! `#[cfg]` on fields and methods. What is compiled out may name things that do not exist.

use tickwire::prelude::*;
use tickwire::testing::Sim;

#[net_game]
struct Lab {
    #[cfg(false)]
    #[replicated(on_change = absent)]
    level: Absent,
    #[cfg(true)]
    #[replicated]
    level: u8,
    #[cfg(false)]
    #[server_only]
    notes: Absent,
    #[cfg(true)]
    notes: u8,
    #[replicated]
    reading: Reading,
}

#[net_game]
impl Lab {
    #[cfg(false)]
    #[rpc(to = Observers, channel = Absent)]
    fn report(&mut self, _: &mut ClientCx<Self>, level: u8) {
        absent(level);
    }

    #[cfg(true)]
    #[rpc(to = Observers)]
    #[expect(unused_variables)]
    fn report(&mut self, cx: &mut ClientCx<Self>, level: u8) {
        self.notes = level;
    }

    #[cfg(false)]
    #[on(spawn)]
    fn absent(&mut self, _: &mut Cx<Self>) {}

    #[on(tick)]
    fn think(&mut self, cx: &mut ServerCx<Self>) {
        self.report(cx, self.level);
    }
}

#[derive(Wire)]
#[rollback]
enum Reading {
    #[cfg(false)]
    Absent(Absent),
    Level {
        #[cfg(false)]
        absent: Absent,
        value: u8,
    },
}

#[test]
fn what_is_compiled_in_works() {
    let lab = Lab {
        level: 3,
        notes: 0,
        reading: Reading::Level { value: 7 },
    };
    let mut sim = Sim::new(lab, 1, Link::perfect());
    sim.run_until(|sim| sim.clients[0].game().unwrap().notes >= 3);
    let Reading::Level { value } = sim.clients[0].game().unwrap().reading;
    assert_eq!(value, 7);
}
