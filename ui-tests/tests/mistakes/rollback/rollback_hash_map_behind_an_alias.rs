use tickwire::prelude::*;

type Scores = std::collections::HashMap<u8, u32>;

#[rollback]
struct Duel {
    scores: Scores,
}

fn main() {}
