use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity(visible_if = |door| door.open)]
pub struct Door;

fn main() {}
