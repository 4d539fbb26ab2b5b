use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated(to = Everyone)]
    pub open: bool,
    #[replicated(rnage = 0..=9)]
    pub code: u32,
}

fn main() {}
