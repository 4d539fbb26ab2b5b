use tickwire::prelude::*;

#[derive(Wire)]
pub union Number {
    whole: u32,
    real: f32,
}

fn main() {}
