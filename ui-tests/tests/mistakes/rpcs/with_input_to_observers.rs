use tickwire::prelude::*;

#[net_game(schema = "../racer.toml")]
pub struct Race;

#[net_entity]
pub struct Car;

#[net_entity]
impl Car {
    #[rpc(to = Observers, with_input)]
    fn honk(&mut self, _cx: &mut ClientCx<Self>) {}
}

fn main() {}
