use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[client_only]
    pub hinge: std::cell::Cell<f32>,
}

fn main() {}
