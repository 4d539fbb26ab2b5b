use tickwire::prelude::*;

#[net_game(schema = "match_input_is_not_wire.toml")]
pub struct House;

#[rollback]
pub struct Duel;

#[rollback]
impl Duel {
    #[on(frame)]
    fn step(&mut self) {}
}

#[derive(Default)]
pub struct Pad;

fn main() {}
