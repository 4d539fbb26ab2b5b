use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_part]
pub struct Spikes;

#[net_entity]
pub struct Door {
    #[part]
    pub spikes: Spikes,
}

#[net_part]
impl Spikes {
    #[rpc(to = Observers, channel = Effects)]
    fn flash(&mut self, _cx: &mut ClientCx<Self>) {}
}

fn main() {}
