use tickwire::prelude::*;

#[derive(Wire)]
enum Controls {
    Walk {
        #[wire(shared)]
        pace: u8,
    },
}

fn main() {}
