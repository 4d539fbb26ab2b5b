use tickwire::prelude::*;

#[net_game(schema = "duel.toml")]
struct Dojo {}

#[rollback]
struct Duel {}

#[rollback]
impl Duel {
    #[on(frame)]
    fn step(&mut self) {}

    #[rpc(to = Server)]
    pub fn resign(&mut self) {}
}

fn main() {}
