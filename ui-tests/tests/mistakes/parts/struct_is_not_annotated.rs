use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[derive(Default)]
pub struct Health;

#[net_entity]
pub struct Door {
    #[part]
    pub health: Health,
}

fn main() {}
