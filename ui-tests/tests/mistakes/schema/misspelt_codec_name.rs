use tickwire::prelude::*;

#[net_game(schema = "misspelt_codec_name.toml")]
pub struct House;

#[derive(Wire)]
pub struct Hinge {
    #[wire(codec = codecs::Swign)]
    pub angle: f32,
}

fn main() {}
