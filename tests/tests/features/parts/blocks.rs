//! A type may have several annotated blocks, in any modules.

use tickwire::{prelude::*, testing::Sim};
use tickwire_tests::{SECOND, server_notes, spawn};

#[net_game(schema = "blocks.toml")]
struct Mill;

#[net_entity]
struct Wheel {
    #[part]
    axle: Axle,
}

#[net_part]
struct Axle;

/// A block of each type, with a spawn hook and an RPC that say where they are.
macro_rules! blocks {
    ($hook:ident, $rpc:ident) => {
        blocks!(
            #[net_game]
            Mill,
            $hook,
            $rpc
        );
        blocks!(
            #[net_entity]
            Wheel,
            $hook,
            $rpc
        );
        blocks!(
            #[net_part]
            Axle,
            $hook,
            $rpc
        );
    };
    (#[$attribute:meta] $type:ident, $hook:ident, $rpc:ident) => {
        #[$attribute]
        impl $type {
            #[on(spawn)]
            fn $hook(&self, cx: &mut ServerCx<Self>) {
                cx.emit(format!("{} {}", stringify!($type), stringify!($hook)));
            }

            #[rpc(to = Server, require_owner = false)]
            pub fn $rpc(&self, cx: &mut ServerCx<Self>) {
                cx.emit(format!("{} {}", stringify!($type), stringify!($rpc)));
            }
        }
    };
}

mod wind {
    use super::*;
    blocks!(third, blow);
}

mod water {
    use super::*;
    blocks!(second, flow);
}

blocks!(first, turn);

#[test]
fn every_block_counts_and_hooks_run_in_the_order_of_their_modules() {
    let mut sim = Sim::new(Mill, 1, Link::perfect());
    let wheel = spawn(&mut sim.server, Wheel { axle: Axle });
    sim.converge();
    let each = |words: [&str; 3]| {
        ["Mill", "Axle", "Wheel"]
            .map(|it| words.map(|word| format!("{it} {word}")))
            .concat()
    };
    assert_eq!(
        server_notes(&mut sim.server),
        each(["first", "second", "third"])
    );

    sim.clients[0].with_client(|mill, cx| {
        mill.turn(cx);
        mill.flow(cx);
        mill.blow(cx);
        cx.with(wheel, |it, cx| {
            it.axle.turn(cx);
            it.axle.flow(cx);
            it.axle.blow(cx);
            it.turn(cx);
            it.flow(cx);
            it.blow(cx);
        })
    });
    sim.run(SECOND);
    assert_eq!(
        server_notes(&mut sim.server),
        each(["turn", "flow", "blow"])
    );
}
