use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_part]
pub struct Spikes;

#[net_entity]
pub struct Door {
    #[part]
    pub spikes: Spikes,
}

#[net_part]
impl Spikes {
    #[on(tick)]
    fn prick(&mut self, cx: &mut ServerCx<Self>) {
        let _ = cx.input();
    }
}

fn main() {}
