//! A library of networked types, in a crate that knows no game.

use tickwire::{Transform, prelude::*};

/// What a chest needs of a game.
pub trait Treasury {
    /// How many coins a chest holds.
    fn bounty(&self) -> u32;

    /// Told of each chest that is opened.
    fn opened(&mut self, cx: &mut ServerCx<Chest>);
}

/// What an engine needs of the input.
pub trait Throttle {
    /// How far it goes in a tick.
    fn power(&self) -> u32;
}

/// A part that its owner drives.
#[net_part(input = Throttle)]
#[derive(Default)]
pub struct Engine {
    /// How far it has gone.
    #[predicted]
    pub distance: u32,
}

#[net_part]
impl Engine {
    #[predicted]
    fn run(&mut self, cx: &mut Cx<Self>, input: &dyn Throttle) {
        assert!(cx.input().is_none_or(|it| it.power() == input.power()));
        self.distance += input.power();
    }
}

/// An entity that any player can open.
#[net_entity(library, game = Treasury, spawns = [Coin], channels = [Loot])]
#[derive(Default)]
pub struct Chest {
    /// Where it is.
    #[part]
    pub body: Transform,
    /// What came out.
    #[replicated]
    pub coin: Option<Id<Coin>>,
}

#[net_entity]
impl Chest {
    /// Spills the game's bounty.
    #[rpc(to = Server, require_owner = false, channel = Loot)]
    pub fn open(&mut self, cx: &mut ServerCx<Self>) -> Id<Coin> {
        let worth = cx.game().map_or(0, Treasury::bounty);
        cx.with_game(|game, cx| game.opened(cx))
            .expect("no handler of the game is running");
        *self.coin.insert(cx.spawn(Coin { worth }))
    }
}

/// What a chest holds.
#[net_entity(library)]
#[derive(Default)]
pub struct Coin {
    /// Its value.
    #[replicated]
    pub worth: u32,
}
