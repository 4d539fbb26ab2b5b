use tickwire::prelude::*;

#[net_game(schema = "send_rate_of_zero.toml")]
pub struct House;

fn main() {}
