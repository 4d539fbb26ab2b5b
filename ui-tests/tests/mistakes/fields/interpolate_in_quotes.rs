use tickwire::prelude::*;

#[net_game(schema = "../racer.toml")]
pub struct Race;

#[net_entity]
pub struct Car {
    #[replicated(interpolate = "linear")]
    pub place: Vec3,
}

fn main() {}
