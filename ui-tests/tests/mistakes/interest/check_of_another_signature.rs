use tickwire::prelude::*;

#[net_game(schema = "../door.toml")]
pub struct House;

#[net_entity]
pub struct Door {
    #[replicated(from = Owner, check = is_sane)]
    pub angle: f32,
}

#[net_entity]
impl Door {
    fn is_sane(&self, new: &f32) -> bool {
        *new < 90.0
    }
}

fn main() {}
