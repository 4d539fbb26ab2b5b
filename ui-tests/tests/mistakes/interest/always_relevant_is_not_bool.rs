use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity(always_relevant = "yes")]
pub struct Door;

fn main() {}
