//! The requests that people and bots make of the server.

use survival_parts::{Deposit, Reply};
use tickwire::prelude::*;

use crate::{Campfire, Island, Offer, Recipe, Survivor};

/// Something that a player asks to do.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    /// Have one go at a deposit.
    Gather(Id<Deposit>),
    /// Make something at the campfire.
    Craft(Recipe),
    /// Eat a stew.
    Eat,
    /// Offer a trade to anyone.
    Post(Offer),
    /// Take that offer back.
    Withdraw,
    /// Accept another's offer.
    Buy(Id<Survivor>, Offer),
}

impl Action {
    /// Makes the call, unless this client does not have the entity that it is for.
    pub fn send(self, net: &mut Session<Island>) -> Option<Pending<Reply>> {
        let me = net.mine::<Survivor>()?;
        let call = match self {
            Self::Gather(deposit) => net.with(deposit, |it, cx| it.gather(cx)),
            Self::Craft(recipe) => {
                let (fire, _) = net.view::<Campfire>().next()?;
                net.with(fire, |it, cx| it.craft(cx, recipe))
            }
            Self::Eat => net.with(me, |it, cx| it.eat(cx)),
            Self::Post(offer) => net.with(me, |it, cx| it.post(cx, offer)),
            Self::Withdraw => net.with(me, |it, cx| it.withdraw(cx)),
            Self::Buy(seller, offer) => net.with(seller, |it, cx| it.buy(cx, offer)),
        };
        call.ok()
    }
}
