use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity(name = "door")]
pub struct Door;

fn main() {}
