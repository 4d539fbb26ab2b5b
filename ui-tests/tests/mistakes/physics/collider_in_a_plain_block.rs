use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

impl Door {
    #[collider]
    pub fn shape(&self) {}
}

fn main() {}
