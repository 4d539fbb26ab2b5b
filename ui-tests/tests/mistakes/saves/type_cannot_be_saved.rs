use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[server_only]
    #[save]
    pub log: std::sync::Mutex<u8>,
}

fn main() {}
