use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity(visible_if = is_near)]
pub struct Door;

#[net_entity]
impl Door {
    fn is_near(&self, _world: &World, _peer: PeerId) {}
}

fn main() {}
