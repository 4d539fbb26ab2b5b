use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated(codek = tickwire::codec::Serde)]
    pub path: std::path::PathBuf,
}

fn main() {}
