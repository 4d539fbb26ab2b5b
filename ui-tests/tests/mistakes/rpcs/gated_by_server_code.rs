#![allow(unexpected_cfgs)]

use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door;

#[net_entity]
impl Door {
    #[cfg(feature = "server-code")]
    #[rpc(to = Server)]
    pub fn open(&mut self, _cx: &mut ServerCx<Self>) {}
}

fn main() {}
