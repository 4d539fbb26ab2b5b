use tickwire::prelude::*;

#[net_game(schema = "channel_without_delivery.toml")]
pub struct House;

fn main() {}
