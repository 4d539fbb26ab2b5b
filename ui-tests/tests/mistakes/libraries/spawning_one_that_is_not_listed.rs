use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity(library)]
pub struct Coin;

pub fn drop_loot(cx: &mut ServerCx<House>) {
    cx.spawn(Coin);
}

fn main() {}
