use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[on(peer_joined, tick)]
    fn greet(&mut self, _cx: &mut ServerCx<Self>, _peer: PeerId) {}
}

fn main() {}
