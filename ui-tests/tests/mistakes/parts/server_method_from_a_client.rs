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

#[net_part]
impl Health {
    #[server_only]
    pub fn hurt(&mut self, _cx: &mut ServerCx<Self>) {}
}

pub fn cheat(door: &mut Door, cx: &mut ClientCx<Door>) {
    door.health.hurt(cx);
}

fn main() {}
