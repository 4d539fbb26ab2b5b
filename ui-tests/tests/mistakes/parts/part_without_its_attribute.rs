use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_part]
#[derive(Default)]
pub struct Health {
    #[replicated]
    pub points: u16,
}

#[net_entity]
pub struct Door {
    pub health: Health,
}

fn main() {}
