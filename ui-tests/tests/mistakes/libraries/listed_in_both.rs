use tickwire::prelude::*;

#[net_game(schema = "listed_in_both.toml")]
pub struct House;

#[net_entity]
pub struct Door;

fn main() {}
