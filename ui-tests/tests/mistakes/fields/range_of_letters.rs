use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated(range = 'a'..='z')]
    pub key: char,
}

fn main() {}
