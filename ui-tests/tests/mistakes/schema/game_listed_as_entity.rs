use tickwire::prelude::*;

#[net_game(schema = "game_listed_as_entity.toml")]
pub struct House;

fn main() {}
