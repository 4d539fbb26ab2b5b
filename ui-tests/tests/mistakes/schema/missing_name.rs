use tickwire::prelude::*;

#[net_game(schema = "missing_name.toml")]
pub struct House;

fn main() {}
