use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated]
    pub code: u32,
}

#[net_entity]
impl Door {
    #[on(load)]
    fn reopen(&mut self, _: &mut ClientCx<Self>) {}
}

fn main() {}
