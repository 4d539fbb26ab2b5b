use tickwire::prelude::*;

#[net_game(schema = "../empty.toml")]
pub struct House;

#[net_game]
impl House {
    #[rpc(to = Server)]
    pub fn knock(&mut self, _cx: &mut ServerCx<Self>) {}
}

fn main() {}
