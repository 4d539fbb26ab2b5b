use tickwire::prelude::*;

#[net_game(schema = "hinge.toml")]
pub struct House;

#[net_game(schema = "hinge.toml")]
pub struct Barn;

fn main() {}
