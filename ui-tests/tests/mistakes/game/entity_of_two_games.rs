use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_game(schema = "../door.toml")]
pub struct Barn;

#[net_entity]
pub struct Door;

fn main() {}
