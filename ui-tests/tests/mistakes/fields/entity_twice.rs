use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
#[net_entity]
pub struct Door;

fn main() {}
