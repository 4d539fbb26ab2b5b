use tickwire::prelude::*;

#[derive(Wire)]
pub struct Pad {
    #[wire(bits = 4)]
    pub tilt: f32,
}

fn main() {}
