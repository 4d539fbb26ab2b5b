use tickwire::prelude::*;

#[net_game(schema = "entity_listed_twice.toml")]
pub struct House;

#[net_entity]
pub struct Door;

fn main() {}
