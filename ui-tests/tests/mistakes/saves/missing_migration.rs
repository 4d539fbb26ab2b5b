use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
#[save(migrate = upgrade)]
pub struct Door {
    #[replicated]
    pub code: u32,
}

fn main() {}
