use tickwire::prelude::*;

pub struct Door<T>(pub T);

#[net_entity]
impl<T> Door<T> {}

fn main() {}
