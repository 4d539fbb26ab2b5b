use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity(schema = "../door.toml")]
pub struct Door;

fn main() {}
