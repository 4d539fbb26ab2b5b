use tickwire::prelude::*;

#[net_game(schema = "../racer.toml")]
pub struct Race;

#[net_entity]
pub struct Car {
    #[predicted(interval = "1s")]
    pub fuel: f32,
}

fn main() {}
