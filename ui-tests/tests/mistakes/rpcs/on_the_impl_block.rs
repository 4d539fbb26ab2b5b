use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
#[rpc(to = Server)]
impl Door {}

fn main() {}
