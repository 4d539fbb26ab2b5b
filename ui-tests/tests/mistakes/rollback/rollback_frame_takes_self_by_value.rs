use tickwire::prelude::*;

#[net_game(schema = "duel.toml")]
struct Dojo {}

#[rollback]
struct Duel {}

#[rollback]
impl Duel {
    #[on(frame)]
    fn step(self) {}
}

fn main() {}
