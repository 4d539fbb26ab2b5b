use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

pub trait Rules {
    fn damage(&self) -> u16;
}

#[net_entity(game = Rules)]
pub struct Door;

fn main() {}
