use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[server_only]
    fn lock(&mut self, _cx: &mut ServerCx<Self>) {}

    #[on(tick)]
    fn cheat(&mut self, cx: &mut ClientCx<Self>) {
        self.lock(cx);
    }
}

fn main() {}
