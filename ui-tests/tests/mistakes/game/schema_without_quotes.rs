use tickwire::prelude::*;

#[net_game(schema = net)]
pub struct House;

fn main() {}
