use tickwire::prelude::*;

#[net_game(shema = "../empty.toml")]
pub struct House;

fn main() {}
