use tickwire::prelude::*;

#[net_game(schema = "../empty.toml")]
#[net_entity]
pub struct House;

fn main() {}
