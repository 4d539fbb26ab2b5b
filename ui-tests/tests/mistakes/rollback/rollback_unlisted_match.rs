use tickwire::prelude::*;

#[rollback]
struct Duel {}

#[rollback]
impl Duel {
    #[on(frame)]
    fn step(&mut self) {}
}

fn main() {}
