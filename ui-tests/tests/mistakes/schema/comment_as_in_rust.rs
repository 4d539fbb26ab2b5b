use tickwire::prelude::*;

#[net_game(schema = "comment_as_in_rust.toml")]
pub struct House;

fn main() {}
