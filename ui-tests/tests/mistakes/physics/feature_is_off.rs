use tickwire::prelude::*;

#[net_game(schema = "../racer.toml")]
pub struct Race;

#[net_entity]
pub struct Car;

#[net_entity]
impl Car {
    #[collider]
    fn shape(&self) -> f32 {
        0.5
    }
}

fn main() {}
