//! Who hears whom. The living are heard by all who are near, and the dead only by the dead.

use tickwire::{Entity, prelude::*, voice::Listeners};

use super::Player;

/// How far the voice of the living carries, through walls too.
pub const EARSHOT: f32 = 12.0;

/// Sets every route. Call it when the round opens, and whenever someone has died.
pub(super) fn route<T: Entity>(cx: &mut ServerCx<T>) {
    cx.set_default_listeners(Listeners::everyone().within(EARSHOT));
    let mut dead = cx.peers();
    dead.retain(|&peer| Player::of(cx, peer).is_some_and(|player| player.is_dead));
    for &ghost in &dead {
        cx.set_listeners(ghost, Listeners::only(dead.iter().copied()));
    }
}
