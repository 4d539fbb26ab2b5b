use tickwire::prelude::*;

#[net_game(schema = "match_order_does_not_exist.toml")]
pub struct House;

#[rollback]
pub struct Duel;

#[rollback]
impl Duel {
    #[on(frame)]
    fn step(&mut self) {}
}

fn main() {}
