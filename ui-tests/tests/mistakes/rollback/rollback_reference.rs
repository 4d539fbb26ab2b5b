use tickwire::prelude::*;

#[rollback]
struct Duel {
    name: &'static str,
}

fn main() {}
