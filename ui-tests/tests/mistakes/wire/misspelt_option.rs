use tickwire::prelude::*;

#[derive(Wire)]
pub struct Pad {
    #[wire(skipp)]
    pub digit: u8,
}

fn main() {}
