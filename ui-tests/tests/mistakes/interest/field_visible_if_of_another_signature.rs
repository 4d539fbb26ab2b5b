use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated(visible_if = is_near)]
    pub angle: f32,
}

#[net_entity]
impl Door {
    fn is_near(&self, _peer: PeerId) -> bool {
        true
    }
}

fn main() {}
