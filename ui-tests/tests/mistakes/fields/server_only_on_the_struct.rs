use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
#[server_only]
pub struct Door {
    pub open: bool,
}

fn main() {}
