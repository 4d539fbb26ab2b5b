use tickwire::prelude::*;

#[net_game(schema = "duel.toml")]
struct Dojo {}

#[rollback(serde)]
struct Duel {}

#[rollback]
impl Duel {
    #[on(frame)]
    fn step(&mut self) {}
}

fn main() {}
