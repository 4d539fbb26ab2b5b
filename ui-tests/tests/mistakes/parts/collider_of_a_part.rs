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
    #[part]
    pub health: Health,
}

#[net_part]
impl Health {
    #[collider]
    fn shape(&self) -> u8 {
        0
    }
}

fn main() {}
