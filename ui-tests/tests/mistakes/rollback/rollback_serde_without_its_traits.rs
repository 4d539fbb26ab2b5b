use tickwire::prelude::*;

#[net_game(schema = "duel.toml")]
struct Dojo {}

#[rollback]
struct Duel {
    #[rollback(serde)]
    stage: Stage,
}

#[rollback]
impl Duel {
    #[on(frame)]
    fn step(&mut self) {}
}

#[derive(Clone, Debug)]
struct Stage;

fn main() {}
