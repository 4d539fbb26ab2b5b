use tickwire::prelude::*;

pub struct Cache;

#[derive(Wire)]
pub struct Pad {
    #[wire(skip)]
    pub cache: Cache,
}

fn main() {}
