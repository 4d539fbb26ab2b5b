use tickwire::prelude::*;

#[net_game(schema = "missing_header.toml")]
pub struct House;

#[net_entity]
pub struct Door;

pub fn build(cx: &mut ServerCx<House>) {
    cx.spawn(Door);
}

fn main() {}
