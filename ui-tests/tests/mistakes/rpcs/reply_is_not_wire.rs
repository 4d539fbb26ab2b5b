use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

pub struct Answer;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[rpc(to = Server)]
    pub fn knock(&mut self, _cx: &mut Cx<Self>) -> Answer {
        Answer
    }
}

fn main() {}
