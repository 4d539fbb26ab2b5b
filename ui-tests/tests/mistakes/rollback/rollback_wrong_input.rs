use tickwire::prelude::*;

#[net_game(schema = "duel.toml")]
struct Dojo {}

#[rollback]
struct Duel {}

#[rollback]
impl Duel {
    #[on(frame)]
    fn step(&mut self, _: &Inputs<u16>) {}
}

fn main() {}
