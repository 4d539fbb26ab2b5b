use tickwire::prelude::*;

#[net_game(schema = "codec_range_as_in_rust.toml")]
pub struct House;

#[derive(Wire)]
pub struct Hinge {
    #[wire(codec = codecs::Swing)]
    pub angle: f32,
}

fn main() {}
