use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[derive(Wire)]
pub struct Log(u8);

#[net_entity]
pub struct Door {
    #[server_only]
    #[save]
    pub log: Log,
}

fn main() {}
