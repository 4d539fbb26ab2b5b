use tickwire::prelude::*;

#[net_game(schema = "../empty.toml")]
pub enum House {
    Empty,
}

fn main() {
    let _ = Session::offline(House::Empty, Config::default());
}
