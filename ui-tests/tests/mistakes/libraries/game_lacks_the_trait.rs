use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

pub trait Rules {
    fn damage(&self) -> u16;
}

#[net_part(game = Rules)]
pub struct Spikes;

#[net_entity]
pub struct Door {
    #[part]
    pub spikes: Spikes,
}

fn main() {}
