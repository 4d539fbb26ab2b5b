use tickwire::prelude::*;

#[net_game(schema = "duel.toml")]
struct Dojo {}

#[rollback]
struct Duel {
    #[rollback(skip, serde)]
    timer: u16,
}

#[rollback]
impl Duel {
    #[on(frame)]
    fn step(&mut self) {}
}

fn main() {}
