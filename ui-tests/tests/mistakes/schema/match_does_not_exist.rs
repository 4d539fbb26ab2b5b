use tickwire::prelude::*;

#[net_game(schema = "match_does_not_exist.toml")]
pub struct House;

fn main() {}
