use tickwire::prelude::*;

#[net_game(schema = "duel.toml")]
struct Dojo {}

#[rollback]
struct Duel {}

fn main() {}
