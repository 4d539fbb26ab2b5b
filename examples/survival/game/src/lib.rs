//! A small survival game: gather, craft and trade, and eat before you starve.
//!
//! Nothing here draws or reads a clock, so the server, the client and the tests run the same game.

mod action;
mod bot;
mod crafting;
mod gathering;
pub mod items;
mod survivor;
mod trading;

// The schema file's names are looked up in this module.
use survival_parts::Deposit;
use tickwire::prelude::*;

pub use self::{
    action::Action,
    bot::{Bot, Tally},
    crafting::{Campfire, Recipe},
    survivor::{Controls, Survivor},
    trading::Offer,
};

/// How far the shore is from the campfire, in metres.
pub const RADIUS: f32 = 11.0;

/// The game: a campfire, and deposits around it.
#[net_game]
#[derive(Default)]
pub struct Island {
    #[cfg(feature = "server-code")]
    #[server_only]
    #[save(codec = tickwire::codec::Serde)]
    dice: Option<rand_xorshift::XorShiftRng>,
}

#[net_game]
impl Island {
    #[on(spawn)]
    fn light_fire(&mut self, cx: &mut ServerCx<Self>) {
        let spot = survival_parts::Interactable::at(Vec2::ZERO);
        cx.spawn(Campfire { spot });
    }

    #[on(peer_joined)]
    fn welcome(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        cx.spawn_for(peer, Survivor::new(peer));
    }
}
