use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[rpc(to = Client)]
    pub fn open(&mut self, _cx: &mut ClientCx<Self>) {}
}

fn main() {}
