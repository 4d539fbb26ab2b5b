use tickwire::prelude::*;

#[net_game(schema = "input_without_default.toml")]
pub struct House;

#[derive(Wire)]
pub struct Controls;

fn main() {}
