use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated]
    #[server_only]
    pub code: u32,
}

fn main() {}
