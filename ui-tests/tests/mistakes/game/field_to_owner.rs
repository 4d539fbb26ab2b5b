use tickwire::prelude::*;

#[net_game(schema = "../empty.toml")]
pub struct House {
    #[replicated(to = Owner)]
    pub rent: u32,
}

fn main() {}
