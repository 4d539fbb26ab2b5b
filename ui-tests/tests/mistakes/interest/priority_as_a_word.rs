use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity(priority = High)]
pub struct Door;

fn main() {}
