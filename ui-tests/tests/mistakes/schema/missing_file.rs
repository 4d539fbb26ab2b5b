use tickwire::prelude::*;

#[net_game]
pub struct House;

fn main() {}
