use tickwire::prelude::*;

#[net_game(schema = "../empty.toml")]
pub struct Race;

#[net_game]
impl Race {
    #[predicted]
    fn advance(&mut self, _cx: &mut Cx<Self>) {}
}

fn main() {}
