use tickwire::prelude::*;

#[net_game(schema = "../racer.toml")]
pub struct Race;

#[net_entity]
pub struct Car {
    #[replicated(position)]
    pub front: Vec3,
    #[replicated(position)]
    pub rear: Vec3,
}

fn main() {}
