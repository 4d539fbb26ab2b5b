use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[on(layer_loaded)]
    fn build(&mut self, _: &mut Cx<Self>, _: &LayerLoad) {}
}

fn main() {}
