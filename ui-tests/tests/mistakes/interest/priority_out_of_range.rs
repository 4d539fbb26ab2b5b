use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity(priority = 0)]
pub struct Door;

fn main() {}
