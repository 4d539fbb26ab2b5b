use tickwire::prelude::*;

#[rollback]
struct Duel {
    on_hit: Option<fn(u32)>,
    on_block: Box<dyn Fn() + Send + Sync>,
}

fn main() {}
