use tickwire::prelude::*;

#[net_game(schema = "../racer.toml")]
pub struct Race;

#[net_entity]
pub struct Car {
    #[replicated(codec = tickwire::codec::Rotation::with_bits(10))]
    pub place: Vec3,
}

fn main() {}
