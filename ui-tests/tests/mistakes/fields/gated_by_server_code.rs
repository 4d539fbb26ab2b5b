#![allow(unexpected_cfgs)]

use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[cfg(feature = "server-code")]
    #[replicated]
    pub code: u16,
}

fn main() {}
