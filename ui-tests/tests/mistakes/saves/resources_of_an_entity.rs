use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
#[save(resources = [u32])]
pub struct Door {
    #[replicated]
    pub code: u32,
}

fn main() {}
