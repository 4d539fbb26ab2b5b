use tickwire::prelude::*;

struct Fighter;

#[rollback]
struct Duel {
    fighters: [Fighter; 2],
}

fn main() {}
