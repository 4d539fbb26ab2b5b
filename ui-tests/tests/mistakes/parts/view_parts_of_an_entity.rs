use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

pub fn draw(net: &Session<House>) {
    let _ = net.view_parts::<Door>();
}

fn main() {}
