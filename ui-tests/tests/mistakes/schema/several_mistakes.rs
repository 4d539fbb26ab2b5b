use tickwire::prelude::*;

#[net_game(schema = "several_mistakes.toml")]
pub struct House;

fn main() {}
