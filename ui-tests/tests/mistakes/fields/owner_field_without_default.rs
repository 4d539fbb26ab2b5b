use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated(to = Owner)]
    pub key: Key,
}

#[derive(Wire)]
pub struct Key;

fn main() {}
