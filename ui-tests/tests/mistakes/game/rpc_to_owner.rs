use tickwire::prelude::*;

#[net_game(schema = "../empty.toml")]
pub struct House;

#[net_game]
impl House {
    #[rpc(to = Owner)]
    pub fn ring(&mut self, _cx: &mut ClientCx<Self>) {}
}

fn main() {}
