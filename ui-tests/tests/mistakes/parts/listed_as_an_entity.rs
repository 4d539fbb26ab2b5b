use tickwire::prelude::*;

#[net_game(schema = "listed_as_an_entity.toml")]
pub struct House;

#[net_part]
#[derive(Default)]
pub struct Health {
    #[replicated]
    pub points: u16,
}

fn main() {}
