use tickwire::prelude::*;

#[net_game(schema = "input_is_not_wire.toml")]
pub struct House;

#[derive(Default)]
pub struct Controls;

fn main() {}
