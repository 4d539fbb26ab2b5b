use tickwire::prelude::*;

#[net_game(schema = "entity_does_not_exist.toml")]
pub struct House;

#[net_entity]
pub struct Door;

fn main() {}
