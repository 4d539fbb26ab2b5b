use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[cfg_attr(debug_assertions, replicated)]
    pub code: u32,
}

fn main() {}
