use tickwire::prelude::*;

#[net_game(schema = "tick_rate_in_quotes.toml")]
pub struct House;

fn main() {}
