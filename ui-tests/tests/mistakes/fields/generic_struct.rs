use tickwire::prelude::*;

#[net_entity]
pub struct Door<T> {
    #[replicated]
    pub lock: T,
}

fn main() {}
