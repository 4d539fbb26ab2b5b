use tickwire::prelude::*;

#[net_game("../empty.toml")]
pub struct House;

fn main() {}
