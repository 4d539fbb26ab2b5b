use tickwire::prelude::*;

#[net_game(schema = "entity_in_another_module.toml")]
pub struct House;

pub mod parts {
    #[tickwire::net_entity]
    pub struct Door;
}

fn main() {}
