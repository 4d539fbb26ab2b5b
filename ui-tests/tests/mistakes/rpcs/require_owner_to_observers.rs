use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[rpc(to = Observers, require_owner)]
    pub fn creak(&mut self, _cx: &mut ClientCx<Self>) {}
}

fn main() {}
