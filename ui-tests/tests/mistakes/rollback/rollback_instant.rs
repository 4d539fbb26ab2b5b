use tickwire::prelude::*;

#[rollback]
struct Duel {
    started: std::time::Instant,
}

fn main() {}
