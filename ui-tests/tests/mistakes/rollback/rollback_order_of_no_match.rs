use tickwire::prelude::*;

#[net_game(schema = "duel.toml")]
struct Dojo {}

#[rollback]
struct Duel {}

#[rollback]
impl Duel {
    #[on(frame)]
    fn step(&mut self) {}
}

fn main() {
    let mut net = Session::offline(Dojo {}, Config::default());
    let _ = net.send_order(true);
}
