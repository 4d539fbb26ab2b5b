use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[server_only]
    #[save(skipp)]
    pub code: u32,
}

fn main() {}
