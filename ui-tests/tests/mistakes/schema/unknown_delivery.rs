use tickwire::prelude::*;

#[net_game(schema = "unknown_delivery.toml")]
pub struct House;

fn main() {}
