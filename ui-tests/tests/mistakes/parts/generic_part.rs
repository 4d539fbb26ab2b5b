use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_part]
pub struct Slot<T> {
    pub item: T,
}

fn main() {}
