use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[on(despawn)]
    fn vanish(&mut self, cx: &mut ClientCx<Self>) {
        cx.despawn_all::<Door>();
    }
}

fn main() {}
