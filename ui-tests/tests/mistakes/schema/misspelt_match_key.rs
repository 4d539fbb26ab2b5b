use tickwire::prelude::*;

#[net_game(schema = "misspelt_match_key.toml")]
pub struct House;

#[rollback]
pub struct Duel;

#[rollback]
impl Duel {
    #[on(frame)]
    fn step(&mut self) {}
}

fn main() {}
