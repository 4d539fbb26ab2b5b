use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[cfg_attr(debug_assertions, predicted)]
    pub fn slide(&mut self, _cx: &mut Cx<Self>) {}
}

fn main() {}
