use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_game]
impl House {
    #[on(spawn)]
    fn build(&mut self, cx: &mut Cx<Self>) {
        cx.place(&Layer::new("hall"), Door);
    }
}

fn main() {}
