use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[rpc(to = Server, range = 0..=90)]
    pub fn open(&mut self, _cx: &mut ServerCx<Self>, _angle: u8) {}
}

fn main() {}
