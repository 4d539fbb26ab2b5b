use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Drop for Door {
    fn drop(&mut self) {}
}

fn main() {}
