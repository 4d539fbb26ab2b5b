use tickwire::prelude::*;

#[net_game(schema = "codec_without_step.toml")]
pub struct House;

fn main() {}
