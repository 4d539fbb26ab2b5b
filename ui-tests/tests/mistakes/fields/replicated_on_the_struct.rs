use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
#[replicated]
pub struct Door {
    pub open: bool,
}

fn main() {}
