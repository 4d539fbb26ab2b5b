use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[rpc(to = Observers)]
    pub fn creak(&mut self, _cx: &mut ClientCx<Self>) {}

    #[on(tick)]
    fn sway(&mut self, cx: &mut ClientCx<Self>) {
        self.creak(cx);
    }
}

fn main() {}
