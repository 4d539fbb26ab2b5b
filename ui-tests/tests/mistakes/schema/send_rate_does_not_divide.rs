use tickwire::prelude::*;

#[net_game(schema = "send_rate_does_not_divide.toml")]
pub struct House;

fn main() {}
