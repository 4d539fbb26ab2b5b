use tickwire::prelude::*;

#[derive(Wire)]
struct Controls {
    #[wire(skip, shared)]
    pace: u8,
}

fn main() {}
