use tickwire::prelude::*;

#[net_game(schema = "misspelt_codecs_table.toml")]
pub struct House;

#[derive(Wire)]
pub struct Hinge {
    #[wire(codec = codecs::Swing)]
    pub angle: f32,
}

fn main() {}
