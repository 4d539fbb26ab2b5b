use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated(range = OPEN..=SHUT)]
    pub angle: f32,
}

const SHUT: u8 = 0;
const OPEN: u8 = 90;

fn main() {}
