use tickwire::prelude::*;

#[derive(Wire)]
pub struct Chat {
    #[wire(range = 0..=9)]
    pub text: String,
}

fn main() {}
