use tickwire::prelude::*;

#[cfg(feature = "server-code")]
use crate::Refusal;
use crate::{Health, Interactable, Inventory, Item, Reply, Stack};

/// What a deposit asks of a game.
pub trait Loot {
    /// What one go at a deposit of `item` gives to a player who carries `pack`.
    fn loot(&mut self, cx: &mut ServerCx<Deposit>, item: Item, pack: &Inventory) -> Stack;
}

/// Something to gather from, such as a tree. It wears out, and grows back.
#[net_entity(library, game = Loot)]
pub struct Deposit {
    /// Where it is.
    #[part]
    pub spot: Interactable,
    /// How much of it is left.
    #[part]
    pub health: Health,
    /// What it is made of.
    #[replicated]
    pub item: Item,
    #[server_only]
    #[save]
    last_used: Tick,
}

#[net_entity]
impl Deposit {
    /// An untouched deposit.
    pub fn new(item: Item, place: Vec2) -> Self {
        Self {
            spot: Interactable::at(place),
            health: Health::FULL,
            item,
            last_used: Tick(0),
        }
    }

    /// Puts whatever the game says that it yields into the caller's inventory.
    #[rpc(to = Server, require_owner = false)]
    pub fn gather(&mut self, cx: &mut ServerCx<Self>) -> Reply {
        let pack = self.spot.interact(cx, |pack| Ok(pack.clone()))?;
        if self.health.percent() == 0 || self.idle_seconds(cx) < 0.4 {
            return Err(Refusal::NotReady);
        }
        let found = cx.with_game(|game, cx| game.loot(cx, self.item, &pack));
        let found = found.map_err(|_| Refusal::Unavailable)?;
        self.spot
            .interact(cx, |pack| pack.exchange(&[], &[found]))?;
        self.health.hurt(cx, 20);
        self.last_used = cx.tick();
        Ok(found)
    }

    #[on(tick)]
    fn grow_back(&mut self, cx: &mut ServerCx<Self>) {
        if self.idle_seconds(cx) > 8.0 {
            self.health.heal(cx, 100);
        }
    }

    fn idle_seconds(&self, cx: &ServerCx<Self>) -> f32 {
        (cx.tick().0 - self.last_used.0) as f32 * cx.dt()
    }
}
