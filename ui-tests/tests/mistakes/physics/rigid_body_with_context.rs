use tickwire::prelude::*;

#[net_game(schema = "../racer.toml")]
pub struct Race;

#[net_entity]
pub struct Car;

#[net_entity]
impl Car {
    #[rigid_body]
    fn body(&self, _cx: &mut Cx<Self>) {}
}

fn main() {}
