use tickwire::prelude::*;

#[derive(Wire)]
#[wire(range = 0..=9)]
pub struct Digit(pub u8);

fn main() {}
