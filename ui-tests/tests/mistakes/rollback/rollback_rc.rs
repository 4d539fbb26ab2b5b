use tickwire::prelude::*;

#[rollback]
struct Duel {
    stage: std::rc::Rc<String>,
}

fn main() {}
