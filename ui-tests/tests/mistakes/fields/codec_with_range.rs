use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated(codec = tickwire::codec::Plain, range = 0..=1)]
    pub angle: f32,
}

fn main() {}
