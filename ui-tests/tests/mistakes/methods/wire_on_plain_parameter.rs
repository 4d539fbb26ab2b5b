use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    pub fn open(&mut self, #[wire(range = 0..=9)] _code: u32) {}
}

fn main() {}
