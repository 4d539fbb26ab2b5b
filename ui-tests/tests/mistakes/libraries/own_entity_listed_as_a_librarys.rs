use tickwire::prelude::*;

#[net_game(schema = "own_entity_listed_as_a_librarys.toml")]
pub struct House;

#[net_entity]
pub struct Door;

fn main() {}
