use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[on(peer_joined)]
    fn welcome(&mut self, _cx: &mut ServerCx<Self>, _peer: u32) {}
}

fn main() {}
