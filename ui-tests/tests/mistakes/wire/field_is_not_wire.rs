use tickwire::prelude::*;

pub struct Stick;

#[derive(Wire)]
pub struct Pad {
    pub stick: Stick,
}

fn main() {}
