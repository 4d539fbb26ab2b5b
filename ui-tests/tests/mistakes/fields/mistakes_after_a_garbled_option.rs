use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated(to: Owner, intervall = "1s", position = 3)]
    pub angle: f32,
}

fn main() {}
