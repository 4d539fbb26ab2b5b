use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[rpc(to = Owner)]
    pub fn knock(&mut self, _cx: &mut Cx<Self>) -> bool {
        true
    }
}

fn main() {}
