use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_game]
impl House {
    #[on(spawn)]
    fn peek(&mut self, cx: &mut ClientCx<Self>) {
        cx.set_interest(Interest::new());
    }
}

fn main() {}
