use tickwire::prelude::*;

#[net_game(schema = "codec_with_step_and_bits.toml")]
pub struct House;

fn main() {}
