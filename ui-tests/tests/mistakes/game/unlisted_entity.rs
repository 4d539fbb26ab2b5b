use tickwire::prelude::*;

#[net_game(schema = "../empty.toml")]
pub struct House;

#[net_game]
impl House {
    #[on(spawn)]
    fn furnish(&mut self, cx: &mut ServerCx<Self>) {
        cx.spawn(Lamp);
    }
}

#[net_entity]
pub struct Lamp;

fn main() {}
