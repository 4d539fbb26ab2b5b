use tickwire::prelude::*;

#[net_game(schema = "reply_on_an_unreliable_channel_of_the_game.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[rpc(to = Server, channel = Taps)]
    pub fn knock(&mut self, _cx: &mut Cx<Self>) -> bool {
        true
    }
}

fn main() {}
