use tickwire::prelude::*;

#[net_game(schema = "codec_with_too_many_bits.toml")]
pub struct House;

fn main() {}
