use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[rpc(to = Server)]
    pub fn open(&mut self, _cx: &mut ServerCx<Self>, #[wire(rang = 0..=90)] _angle: u8) {}
}

fn main() {}
