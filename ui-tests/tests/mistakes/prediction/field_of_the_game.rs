use tickwire::prelude::*;

#[net_game(schema = "../empty.toml")]
pub struct Race {
    #[predicted]
    pub lap: u8,
}

fn main() {}
