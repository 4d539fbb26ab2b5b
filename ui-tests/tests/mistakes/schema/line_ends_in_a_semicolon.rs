use tickwire::prelude::*;

#[net_game(schema = "line_ends_in_a_semicolon.toml")]
pub struct House;

fn main() {}
