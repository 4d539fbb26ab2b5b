use tickwire::prelude::*;

#[net_game(schema = "input_does_not_exist.toml")]
pub struct House;

fn main() {}
