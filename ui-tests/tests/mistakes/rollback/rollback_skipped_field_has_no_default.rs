use tickwire::prelude::*;

struct Sprite;

#[rollback]
struct Duel {
    #[rollback(skip)]
    sprite: Sprite,
}

fn main() {}
