//! A game with something for each operation to work on.

use std::collections::BTreeMap;

use tickwire::prelude::*;

#[net_game(schema = "net.toml")]
#[derive(Default)]
pub struct Field {
    #[replicated]
    pub tiles: Vec<u16>,
    #[replicated]
    pub scores: BTreeMap<u32, u32>,
}

#[net_game]
impl Field {
    /// A layer's name is how many stones it has.
    #[on(layer_loaded)]
    fn furnish(&mut self, cx: &mut Cx<Self>, layer: &LayerLoad) {
        for number in 0..layer.name().parse().unwrap_or(0) {
            cx.place(layer, Stone::numbered(number));
        }
    }
}

#[net_entity]
pub struct Stone {
    #[replicated(interpolate, position)]
    pub position: Vec3,
}

#[net_entity]
impl Stone {
    pub fn numbered(number: usize) -> Self {
        Self {
            position: Vec3::new((number % 100) as f32, 0.0, (number / 100) as f32),
        }
    }

    #[rpc(to = Observers)]
    pub fn ring(&mut self, cx: &mut ClientCx<Self>) {
        cx.emit(self.position);
    }
}

/// It has hooks, and a field for its owner alone.
#[net_entity]
#[derive(Default)]
pub struct Chest {
    #[replicated(on_change = creak)]
    pub is_open: bool,
    #[replicated(to = Owner)]
    pub gold: u32,
}

#[net_entity]
impl Chest {
    #[on(spawn)]
    fn appear(&mut self, cx: &mut ClientCx<Self>) {
        cx.emit(self.is_open);
    }

    fn creak(&mut self, cx: &mut ClientCx<Self>, _old: &bool, new: &bool) {
        cx.emit(*new);
    }
}
