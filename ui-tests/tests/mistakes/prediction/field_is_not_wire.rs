use tickwire::prelude::*;

#[net_game(schema = "../racer.toml")]
pub struct Race;

pub struct Engine;

#[net_entity]
pub struct Car {
    #[predicted]
    pub engine: Engine,
}

fn main() {}
