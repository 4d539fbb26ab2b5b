use tickwire::prelude::*;

#[derive(Wire)]
pub struct Pad {
    #[wire(skip, range = 0..=9)]
    pub digit: u8,
}

fn main() {}
