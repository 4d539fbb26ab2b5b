use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

pub trait Rules {
    fn damage(&self) -> u16;
}

#[net_part]
pub struct Spikes;

#[net_entity]
pub struct Door {
    #[part]
    pub spikes: Spikes,
}

#[net_part]
impl Spikes {
    #[predicted]
    fn prick(&mut self, _cx: &mut Cx<Self>, _input: &dyn Rules) {}
}

fn main() {}
