use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[rpc(to = Peers, chanel = Maps)]
    pub fn creak(&mut self, _cx: &mut ClientCx<Self>, _volume: u8) {}

    #[on(peer_joined)]
    fn greet(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        self.creak(cx, [peer], 3);
    }
}

fn main() {}
