use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[rpc(to = Server)]
    pub fn knock(&mut self, _cx: &mut Cx<Self>) -> &str {
        "come in"
    }
}

fn main() {}
