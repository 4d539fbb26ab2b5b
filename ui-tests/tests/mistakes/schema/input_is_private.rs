use tickwire::prelude::*;

#[net_game(schema = "input_is_private.toml")]
pub struct House;

#[derive(Wire, Default)]
struct Controls;

fn main() {}
