use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

impl Door {
    #[on(tick)]
    pub fn think(&mut self, _cx: &mut ServerCx<Self>) {}
}

fn main() {}
