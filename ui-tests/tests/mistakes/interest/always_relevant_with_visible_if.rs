use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity(always_relevant, visible_if = is_near)]
pub struct Door;

#[net_entity]
impl Door {
    fn is_near(&self, _: &World, _: PeerId) -> bool {
        true
    }
}

fn main() {}
