use tickwire::prelude::*;

#[derive(Wire)]
pub struct Pad {
    #[wire(range = 0..=9)]
    #[wire(bits = 4)]
    pub digit: u8,
}

fn main() {}
