use tickwire::prelude::*;

#[net_game(schema = "codec_without_kind.toml")]
pub struct House;

#[derive(Wire)]
pub struct Hinge {
    #[wire(codec = codecs::Swing)]
    pub angle: f32,
}

fn main() {}
