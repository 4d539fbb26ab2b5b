use tickwire::prelude::*;

#[net_game(schema = "input_is_generic.toml")]
pub struct House;

fn main() {}
