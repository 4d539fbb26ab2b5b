use tickwire::prelude::*;

#[net_game(schema = "input_is_a_list.toml")]
pub struct House;

fn main() {}
