use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_part]
impl Door {
    #[on(tick)]
    fn swing(&mut self, _cx: &mut ServerCx<Self>) {}
}

fn main() {}
