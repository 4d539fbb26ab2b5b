use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[rpc(to = Server)]
    pub fn emote_15877(&mut self, _cx: &mut ServerCx<Self>) {}

    #[rpc(to = Server)]
    pub fn emote_41394(&mut self, _cx: &mut ServerCx<Self>) {}
}

fn main() {}
