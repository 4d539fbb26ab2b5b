//! Making one item from others, at the campfire.

use survival_parts::{Interactable, Reply, Stack};
use tickwire::prelude::*;

use crate::items::{AXE, BERRY, STEW, STONE, WOOD};

/// Something that can be made.
#[derive(Wire, Clone, Copy, Debug, PartialEq)]
pub enum Recipe {
    /// Food.
    Stew,
    /// A tool.
    Axe,
}

impl Recipe {
    /// What it uses up.
    pub fn cost(self) -> [Stack; 2] {
        match self {
            Self::Stew => [WOOD.times(2), BERRY.times(2)],
            Self::Axe => [WOOD.times(2), STONE.times(3)],
        }
    }

    /// What it makes.
    pub fn product(self) -> Stack {
        match self {
            Self::Stew => STEW.times(1),
            Self::Axe => AXE.times(1),
        }
    }
}

/// Where things are made.
#[net_entity]
pub struct Campfire {
    /// Where it is.
    #[part]
    pub spot: Interactable,
}

#[net_entity]
impl Campfire {
    /// Makes something from what the caller carries.
    #[rpc(to = Server, require_owner = false)]
    pub fn craft(&mut self, cx: &mut ServerCx<Self>, recipe: Recipe) -> Reply {
        let (cost, product) = (recipe.cost(), recipe.product());
        (self.spot).interact(cx, |pack| pack.exchange(&cost, &[product]))?;
        Ok(product)
    }
}
