use tickwire::prelude::*;

#[net_entity]
pub fn door() {}

fn main() {}
