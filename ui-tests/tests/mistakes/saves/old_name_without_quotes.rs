use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated]
    #[save(was = pin)]
    pub code: u32,
}

fn main() {}
