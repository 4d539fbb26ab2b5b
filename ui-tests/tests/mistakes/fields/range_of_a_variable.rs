use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated(range = 0..=WIDEST)]
    pub angle: f32,
}

fn main() {}
