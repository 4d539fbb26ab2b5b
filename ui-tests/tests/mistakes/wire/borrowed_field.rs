use tickwire::prelude::*;

#[derive(Wire)]
pub struct Chat<'a> {
    pub text: &'a str,
}

fn main() {}
