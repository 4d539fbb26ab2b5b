use tickwire::prelude::*;

#[net_game(schema = "../racer.toml")]
pub struct Race;

#[net_entity]
pub struct Car;

#[net_entity]
impl Car {
    #[predicted]
    fn drive(&mut self, _cx: &mut ServerCx<Self>) {}
}

fn main() {}
