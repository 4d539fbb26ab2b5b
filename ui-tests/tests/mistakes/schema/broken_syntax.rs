use tickwire::prelude::*;

#[net_game(schema = "broken_syntax.toml")]
pub struct House;

fn main() {}
