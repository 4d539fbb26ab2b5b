use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity(allways_relevant)]
pub struct Door;

fn main() {}
