use tickwire::prelude::*;

#[net_game(schema = "misspelt_key.toml")]
pub struct House;

fn main() {}
