use tickwire::prelude::*;

#[rollback]
struct Duel {
    #[rollback(serde)]
    scores: std::collections::HashMap<u8, u32>,
}

fn main() {}
