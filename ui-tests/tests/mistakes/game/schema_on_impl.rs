use tickwire::prelude::*;

#[net_game(schema = "../empty.toml")]
pub struct House;

#[net_game(schema = "../empty.toml")]
impl House {
    pub fn paint(&mut self) {}
}

fn main() {}
