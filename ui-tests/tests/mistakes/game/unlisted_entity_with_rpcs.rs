use tickwire::prelude::*;

#[net_game(schema = "../empty.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[rpc(to = Server)]
    pub fn open(&mut self, _cx: &mut ServerCx<Self>) {}

    #[rpc(to = Observers, channel = Maps)]
    pub fn creak(&mut self, _cx: &mut ClientCx<Self>) {}

    #[on(tick)]
    fn think(&mut self, _cx: &mut ServerCx<Self>) {}
}

fn main() {}
