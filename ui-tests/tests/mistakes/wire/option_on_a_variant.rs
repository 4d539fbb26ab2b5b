use tickwire::prelude::*;

#[derive(Wire)]
pub enum Order {
    Go,
    #[wire(skip)]
    Stop,
}

fn main() {}
