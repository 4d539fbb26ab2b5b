use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated(rotation)]
    pub frame: Quat,
    #[replicated(rotation)]
    pub leaf: Quat,
}

fn main() {}
