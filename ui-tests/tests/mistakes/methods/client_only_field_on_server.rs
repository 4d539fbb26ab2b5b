use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[client_only]
    pub glow: f32,
}

#[net_entity]
impl Door {
    #[on(tick)]
    fn think(&mut self, _cx: &mut ServerCx<Self>) {
        self.glow = 1.0;
    }
}

fn main() {}
