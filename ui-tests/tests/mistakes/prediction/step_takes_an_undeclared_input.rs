use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[predicted]
    fn slide(&mut self, _cx: &mut Cx<Self>, _input: &Controls) {}
}

#[derive(Wire, Default)]
pub struct Controls;

fn main() {}
