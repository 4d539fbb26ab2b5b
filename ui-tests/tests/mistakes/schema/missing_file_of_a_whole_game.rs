use tickwire::prelude::*;

#[net_game(schema = "absent.toml")]
pub struct House;

#[derive(Wire)]
pub struct Hinge {
    #[wire(codec = codecs::Swing)]
    pub angle: f32,
}

#[net_entity]
pub struct Door;

pub fn build(cx: &mut ServerCx<House>) {
    cx.spawn(Door);
}

fn main() {}
