use tickwire::prelude::*;

#[net_game(schema = "../racer.toml")]
pub struct Race;

#[net_entity]
pub struct Car {
    #[replicated(interpolate)]
    pub name: String,
}

fn main() {}
