use tickwire::prelude::*;

#[net_game(schema = "../empty.toml")]
pub struct House<T> {
    pub rooms: T,
}

fn main() {}
