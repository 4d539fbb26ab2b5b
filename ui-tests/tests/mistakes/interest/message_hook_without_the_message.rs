use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_game]
impl House {
    #[on(message)]
    fn read(&mut self, _: &mut Cx<Self>) {}
}

fn main() {}
