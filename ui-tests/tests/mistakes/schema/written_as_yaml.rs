use tickwire::prelude::*;

#[net_game(schema = "written_as_yaml.toml")]
pub struct House;

fn main() {}
