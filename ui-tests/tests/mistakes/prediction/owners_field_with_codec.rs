use tickwire::prelude::*;

#[net_game(schema = "../racer.toml")]
pub struct Race;

#[net_entity]
pub struct Car {
    #[predicted(to = Owner, range = 0.0..=1.0, bits = 8)]
    pub fuel: f32,
}

fn main() {}
