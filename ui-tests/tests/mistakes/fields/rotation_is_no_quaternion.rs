use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated(rotation)]
    pub facing: Vec3,
}

fn main() {}
