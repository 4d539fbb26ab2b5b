use tickwire::prelude::*;

#[net_game(schema = "mistaken_codec_is_still_usable.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated(codec = codecs::Swing)]
    pub angle: f32,
}

fn main() {}
