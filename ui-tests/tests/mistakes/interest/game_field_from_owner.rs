use tickwire::prelude::*;

#[net_game(schema = "../empty.toml")]
pub struct House {
    #[replicated(from = Owner)]
    pub round: u32,
}

fn main() {}
