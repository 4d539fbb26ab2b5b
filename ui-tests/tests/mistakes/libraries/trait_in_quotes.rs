use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_part(game = "Rules")]
pub struct Spikes;

fn main() {}
