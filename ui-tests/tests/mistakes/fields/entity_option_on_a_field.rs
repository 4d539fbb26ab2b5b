use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated(priority = 4)]
    pub angle: f32,
}

fn main() {}
