use tickwire::prelude::*;

#[net_game(schema = "another_crates_type_under_entities.toml")]
pub struct House;

fn main() {}
