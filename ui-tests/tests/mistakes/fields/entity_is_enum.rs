use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub enum Door {
    Open,
    Shut,
}

fn main() {}
