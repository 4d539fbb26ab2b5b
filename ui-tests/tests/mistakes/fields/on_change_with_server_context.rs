use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated(on_change = swing)]
    pub angle: f32,
}

#[net_entity]
impl Door {
    fn swing(&mut self, _cx: &mut ServerCx<Self>, _old: &f32, _new: &f32) {}
}

fn main() {}
