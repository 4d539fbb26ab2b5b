//! A castle of layers, authored entities, player slots and rigs, for the tests of each.

mod layers;
mod local;
mod player_slots;
mod rigs;

use tickwire::{
    Viewpoint,
    prelude::*,
    testing::{Direction, Sim},
};
use tickwire_tests::{
    NONE, SECOND, departures, notes, on_server, record, server_notes, spawn, spawn_for, warnings,
};

const FAR: Vec3 = Vec3::new(2500.0, 0.0, -2500.0);

#[net_game(schema = "levels.toml")]
struct Castle;

/// A machine that has it builds one more gate, or one fewer.
#[derive(Clone)]
struct ExtraGates(i32);

/// What a client that has it does in the hooks of the server's layers.
#[derive(Clone, Copy)]
struct OnServersLayer(fn(&mut ClientCx<Castle>));

fn follow(cx: &mut Cx<Castle>, layer: &Layer) {
    let act = cx.resource::<OnServersLayer>().copied();
    if let Some((act, mut cx)) = act.filter(|_| !layer.is_local()).zip(cx.client()) {
        act.0(&mut cx);
    }
}

#[net_game]
impl Castle {
    #[on(layer_loaded)]
    fn build(&mut self, cx: &mut Cx<Self>, layer: &LayerLoad) {
        cx.emit(format!("load {}", layer.name()));
        follow(cx, layer);
        if layer.name() == "barracks" {
            for number in 0..3 {
                cx.place_slot(
                    layer,
                    Knight {
                        number,
                        ..Knight::default()
                    },
                );
            }
            return;
        }
        for n in 0..2 + cx.resource::<ExtraGates>().map_or(0, |extra| extra.0) {
            let position = Vec3::X * 50.0 * n as f32;
            cx.place(
                layer,
                Gate {
                    position,
                    ..Gate::default()
                },
            );
        }
    }

    #[on(layer_unloaded)]
    fn clear(&mut self, cx: &mut Cx<Self>, layer: &Layer) {
        cx.emit(format!("unload {}", layer.name()));
        follow(cx, layer);
    }
}

#[net_entity]
#[derive(Default)]
struct Knight {
    #[predicted(codec = codecs::Position, position, interpolate)]
    position: Vec3,
    #[replicated]
    number: u8,
}

#[net_entity]
#[derive(Default)]
struct Gate {
    #[replicated(codec = codecs::Position, position, interpolate)]
    position: Vec3,
    #[replicated(on_change = swung)]
    angle: u8,
    /// What each machine keeps for itself.
    creaks: u32,
}

#[derive(Debug, PartialEq)]
enum Seen {
    Swing(u8, u8),
    Fall,
    Gone,
}

#[net_entity]
impl Gate {
    fn swung(&mut self, cx: &mut ClientCx<Self>, old: &u8, new: &u8) {
        self.creaks += 1;
        cx.emit(Seen::Swing(*old, *new));
    }

    #[on(despawn)]
    fn fell(&mut self, cx: &mut ClientCx<Self>) {
        cx.emit(if cx.is_unseen() {
            Seen::Gone
        } else {
            Seen::Fall
        });
    }
}

#[net_entity]
#[derive(Default)]
struct Horse {
    #[replicated(position)]
    position: Vec3,
}

#[net_entity]
impl Horse {
    #[on(spawn)]
    fn saddle_up(&mut self, cx: &mut ServerCx<Self>) {
        let saddle = cx.spawn_child(cx.id(), Saddle::default());
        cx.spawn_child(saddle, Saddle::default());
    }

    #[on(spawn)]
    fn appeared(&mut self, cx: &mut ClientCx<Self>) {
        cx.emit(format!("horse with {}", cx.children_of(cx.id()).len()));
    }
}

/// Its position is relative to its parent, and so says nothing of where it is.
#[net_entity]
#[derive(Default)]
struct Saddle {
    #[replicated(position)]
    position: Vec3,
    #[replicated(to = Owner)]
    gold: u32,
}

#[net_entity]
impl Saddle {
    #[on(spawn)]
    fn appeared(&mut self, cx: &mut ClientCx<Self>) {
        assert!(cx.parent_of(cx.id()).is_some());
    }
}

fn settle(sim: &mut Sim<Castle>) {
    sim.run(SECOND);
    sim.converge();
}

fn load(sim: &mut Sim<Castle>, layer: impl Into<Layer>) {
    sim.server.with_server(|_, cx| cx.load_layer(layer));
    settle(sim);
}

fn look_from(sim: &mut Sim<Castle>, point: Vec3) {
    let peer = sim.peer(0);
    sim.server.with_server(|_, cx| {
        cx.set_interest(Interest::new().radius(10.0));
        cx.set_viewpoint(peer, Viewpoint::Point(point));
    });
    settle(sim);
}

/// The number of the knight that a session's player has.
fn slot(session: &Session<Castle>) -> Option<u8> {
    Some(session.get(session.mine::<Knight>()?)?.number)
}

fn slots(sim: &Sim<Castle>) -> Vec<Option<u8>> {
    sim.clients.iter().map(slot).collect()
}
