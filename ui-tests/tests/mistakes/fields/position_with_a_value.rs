use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated(position = "world")]
    pub at: Vec3,
}

fn main() {}
