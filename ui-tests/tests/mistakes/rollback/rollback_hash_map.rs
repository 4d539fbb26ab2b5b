use tickwire::prelude::*;

#[rollback]
struct Duel {
    scores: Vec<std::collections::HashMap<u8, u32>>,
}

fn main() {}
