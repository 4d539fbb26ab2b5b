use tickwire::prelude::*;

#[net_game(schema = "entity_is_not_annotated.toml")]
pub struct House;

pub struct Door;

fn main() {}
