use tickwire::prelude::*;

#[net_game(schema = "duel.toml")]
struct Dojo {}

#[rollback]
struct Duel {}

#[rollback]
impl Duel {
    #[on]
    fn step(&mut self) {}
}

fn main() {}
