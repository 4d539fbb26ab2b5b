use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[derive(Default)]
pub struct Door {
    #[replicated]
    pub open: bool,
}

fn main() {}
