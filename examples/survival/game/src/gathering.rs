//! Where the library's deposits grow, and what they yield.

#[cfg(feature = "server-code")]
use rand_core::{Rng, SeedableRng};
use survival_parts::{Deposit, Inventory, Item, Loot, Stack};
use tickwire::prelude::*;

use crate::Island;
#[cfg(feature = "server-code")]
use crate::items::{AXE, BERRY, STONE, WOOD};

#[net_game]
impl Island {
    #[on(spawn)]
    fn plant(&mut self, cx: &mut ServerCx<Self>) {
        for n in 0..12 {
            let way = Vec2::from_angle(n as f32 * std::f32::consts::TAU / 12.0);
            let distance = [6.5, 9.0][n % 2];
            cx.spawn(Deposit::new([WOOD, BERRY, STONE][n % 3], way * distance));
        }
    }
}

#[net_game]
impl Loot for Island {
    fn loot(&mut self, cx: &mut ServerCx<Deposit>, item: Item, pack: &Inventory) -> Stack {
        let dice = (self.dice).get_or_insert_with(|| SeedableRng::seed_from_u64(cx.private_seed()));
        let count = 1 + u8::from(dice.next_u32().is_multiple_of(4));
        let is_chopped = item == WOOD && pack.count(AXE) > 0;
        item.times(if is_chopped { 2 * count } else { count })
    }
}
