use tickwire::prelude::*;

#[net_entity]
#[net_game(schema = "../empty.toml")]
pub struct House;

fn main() {}
