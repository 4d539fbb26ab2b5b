use tickwire::prelude::*;

#[net_game(schema = "limit_under_protocol.toml")]
pub struct House;

fn main() {}
