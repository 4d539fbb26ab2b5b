use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity(library)]
pub struct Splinter;

#[net_part(spawns = [Splinter])]
pub struct Spikes;

#[net_entity]
pub struct Door {
    #[part]
    pub spikes: Spikes,
}

fn main() {}
