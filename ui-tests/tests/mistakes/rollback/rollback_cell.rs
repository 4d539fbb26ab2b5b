use tickwire::prelude::*;

#[rollback]
struct Duel {
    hits: std::cell::Cell<u32>,
}

fn main() {}
