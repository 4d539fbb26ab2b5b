//! `#[cfg]` on fields and methods. What is compiled out may name things that do not exist.

use tickwire::prelude::*;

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
        self.notes += level;
    }

    #[cfg(false)]
    #[on(spawn)]
    fn absent(&mut self, _: &mut Cx<Self>) {}

    #[on(tick)]
    fn think(&mut self, cx: &mut ServerCx<Self>) {
        self.report(cx, self.level);
    }
}

#[test]
fn registers() {
    <Lab as tickwire::Game>::register();
}
