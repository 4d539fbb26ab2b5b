use tickwire::prelude::*;

#[net_game(schema = "../empty.toml", tick_rate = 30)]
pub struct House;

fn main() {}
