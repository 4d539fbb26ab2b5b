use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_part]
pub struct Health {
    #[replicated(on_change = changed)]
    pub points: u16,
}

#[net_part]
impl Health {
    fn changed(&mut self, _cx: &mut ClientCx<Self>, _old: &u8, _new: &u8) {}
}

#[net_entity]
pub struct Door;

fn main() {}
