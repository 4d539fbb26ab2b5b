use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Lock;

#[net_entity]
pub struct Door {
    #[part]
    pub lock: Lock,
}

fn main() {}
