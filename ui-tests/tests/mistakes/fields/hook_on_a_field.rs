use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[on(tick)]
    pub angle: f32,
}

fn main() {}
