use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_part(channels = [Effects])]
pub struct Spikes;

#[net_entity]
pub struct Door {
    #[part]
    pub spikes: Spikes,
}

fn main() {}
