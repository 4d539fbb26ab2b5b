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
    #[on(message)]
    fn read(&mut self, _cx: &mut Cx<Self>, _message: &Message) {}
}

fn main() {}
