//! A game with something of all that a save or a replay holds. The stored files of each format are of this game, so it
//! must not change.

#![allow(dead_code, reason = "each test program uses a part of it")]

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tickwire::{codec::Serde, prelude::*};

#[net_game(schema = "tests/support/farm.toml")]
#[save(resources = [Weather])]
#[derive(Default)]
pub struct Farm {
    #[replicated]
    pub day: u32,
    #[server_only]
    #[save(codec = Serde)]
    pub ledger: Ledger,
    #[save(skip)]
    pub log: Vec<String>,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger {
    pub debts: BTreeMap<(u8, u8), f32>,
    pub prize: Option<AnyId>,
}

#[derive(Debug, PartialEq, Wire)]
pub enum Weather {
    Dry,
    Rain { millimetres: f32 },
}

#[net_game]
impl Farm {
    #[on(spawn)]
    fn found(&mut self, cx: &mut ServerCx<Self>) {
        self.log
            .push(format!("spawn, loading: {}", cx.is_loading()));
        self.day = 1;
        cx.insert_resource(Weather::Dry);
        cx.spawn(Cow::at(1.0));
        cx.spawn(Spark { heat: 3 });
        cx.load_layer("yard");
    }

    #[on(load)]
    fn reopen(&mut self, cx: &mut ServerCx<Self>) {
        self.log.push(format!("load, loading: {}", cx.is_loading()));
    }

    #[on(layer_loaded)]
    fn build(&mut self, cx: &mut Cx<Self>, layer: &LayerLoad) {
        for x in [2.0, 4.0, 6.0] {
            let gate = Gate {
                position: Vec3::X * x,
                is_open: false,
            };
            match layer.name() {
                "stalls" => cx.place_slot(layer, gate),
                _ => cx.place(layer, gate),
            };
        }
    }

    #[on(peer_joined)]
    fn hire(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        self.log.push(format!(
            "{peer} joined, returning: {}",
            cx.is_returning(peer)
        ));
        let farmer = cx.spawn_for(peer, Farmer::default());
        cx.spawn_child(farmer, Bell { rings: 0 });
    }

    #[on(peer_left)]
    fn dismiss(&mut self, _: &mut ServerCx<Self>, peer: PeerId) {
        self.log.push(format!("{peer} left"));
    }

    #[rpc(to = Server, require_owner = false)]
    pub fn sleep(&mut self, _: &mut ServerCx<Self>) -> u32 {
        self.day += 1;
        self.day
    }
}

#[net_part]
#[derive(Debug, Default, PartialEq)]
pub struct Purse {
    #[replicated(to = Owner)]
    pub coins: u32,
    #[server_only]
    #[save]
    pub earned: u64,
}

#[net_entity]
#[derive(Debug, Default, PartialEq)]
pub struct Farmer {
    #[replicated(codec = codecs::Position, interpolate, position)]
    pub position: Vec3,
    #[part]
    pub purse: Purse,
}

#[net_entity]
impl Farmer {
    #[rpc(to = Owner)]
    pub fn whisper(&mut self, cx: &mut ClientCx<Self>, text: String) {
        cx.emit(text);
    }
}

#[net_entity]
#[derive(Clone, Debug, PartialEq)]
pub struct Cow {
    #[replicated(codec = codecs::Position, interpolate, position)]
    pub position: Vec3,
    #[replicated(on_change = renamed)]
    pub name: String,
    #[replicated]
    pub friend: Option<Id<Cow>>,
    #[server_only]
    #[save]
    pub milk: f64,
}

#[net_entity]
impl Cow {
    pub fn at(x: f32) -> Self {
        Self {
            position: Vec3::X * x,
            name: "Daisy".to_owned(),
            friend: None,
            milk: 0.0,
        }
    }

    #[on(spawn)]
    fn equip(&mut self, cx: &mut ServerCx<Self>) {
        self.milk += 10.0;
        cx.spawn_child(cx.id(), Bell { rings: 0 });
    }

    #[on(despawn)]
    fn go(&mut self, cx: &mut ClientCx<Self>) {
        if !cx.is_unseen() {
            cx.emit(format!("{} is gone", self.name));
        }
    }

    fn renamed(&mut self, cx: &mut ClientCx<Self>, old: &String, new: &String) {
        cx.emit(format!("{old} is {new}"));
    }

    #[rpc(to = Observers)]
    pub fn moo(&mut self, cx: &mut ClientCx<Self>, times: u8) {
        cx.emit(format!("{} moos {times} times", self.name));
    }

    #[rpc(to = Server)]
    pub fn graze(&mut self, _: &mut ServerCx<Self>, litres: f64) {
        self.milk += litres;
    }
}

#[net_entity]
#[derive(Debug)]
pub struct Gate {
    #[replicated(position)]
    pub position: Vec3,
    #[replicated]
    pub is_open: bool,
}

#[net_entity]
#[derive(Debug)]
pub struct Bell {
    #[replicated]
    pub rings: u8,
}

#[net_entity]
#[save(skip)]
pub struct Spark {
    #[server_only]
    pub heat: u8,
}

/// Runs `work` on one of the server's entities.
pub fn edit<T: tickwire::EntityOf<Farm>, R>(
    net: &mut Session<Farm>,
    id: Id<T>,
    work: impl FnOnce(&mut T, &mut ServerCx<T>) -> R,
) -> R {
    net.with_server(|_, cx| cx.with(id, work)).unwrap().unwrap()
}
