use tickwire::prelude::*;

#[net_game(schema = "typed_without_a_world.toml")]
pub struct House;

#[net_entity(library)]
pub struct Coin;

pub fn is_coin(id: AnyId) -> bool {
    id.typed::<Coin>().is_some()
}

fn main() {}
