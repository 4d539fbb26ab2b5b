use tickwire::prelude::*;

#[rollback]
struct Duel {
    #[rollback(skipp)]
    flash: f32,
}

fn main() {}
