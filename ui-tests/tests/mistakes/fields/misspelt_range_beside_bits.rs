use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated(rnage = 0.0..=1.0, bits = 8)]
    pub angle: f32,
}

fn main() {}
