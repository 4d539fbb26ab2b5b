use tickwire::prelude::*;

#[net_game(schema = "limit_with_a_unit.toml")]
pub struct House;

fn main() {}
