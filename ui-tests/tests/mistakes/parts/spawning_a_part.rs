use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_part]
#[derive(Default)]
pub struct Health {
    #[replicated]
    pub points: u16,
}

#[net_entity]
pub struct Door {
    #[part]
    pub health: Health,
}

pub fn build(cx: &mut ServerCx<House>) {
    cx.spawn(Health::default());
}

fn main() {}
