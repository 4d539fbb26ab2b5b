//! A player: walking, hunger and eating.

use survival_parts::{Health, Interactable, Inventory, Reply};
use tickwire::prelude::*;

use crate::{Offer, RADIUS};

/// In metres a second.
const SPEED: f32 = 5.0;

/// What a player sends on each tick.
#[derive(Wire, Clone, Default)]
pub struct Controls {
    /// Which way to go.
    #[wire(range = -1.0..=1.0, bits = 8)]
    pub walk: Vec2,
}

/// A player's character.
#[net_entity]
pub struct Survivor {
    /// Where they are, which is where others come to trade.
    #[part]
    pub spot: Interactable,
    /// It falls with hunger.
    #[part]
    pub health: Health,
    /// What they carry.
    #[part]
    pub pack: Inventory,
    /// The trade that they have agreed to make, once, with anyone.
    #[replicated]
    pub offer: Option<Offer>,
}

#[net_entity]
impl Survivor {
    /// Empty-handed, at the peer's own place by the fire.
    pub fn new(peer: PeerId) -> Self {
        Self {
            spot: Interactable::at(Self::seat(peer)),
            health: Health::FULL,
            pack: Inventory::default(),
            offer: None,
        }
    }

    /// A place within reach of the fire, and apart from those of the peers before.
    pub fn seat(peer: PeerId) -> Vec2 {
        Vec2::from_angle(peer.get() as f32 * 2.4) * 1.5
    }

    #[predicted]
    fn walk(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        let place = self.spot.place() + input.walk.clamp_length_max(1.0) * SPEED * cx.dt();
        self.spot.body.position = place.clamp_length_max(RADIUS).extend(0.0);
    }

    /// Whoever starves starts again with nothing.
    #[on(tick)]
    fn hunger(&mut self, cx: &mut ServerCx<Self>) {
        // A point a second, at the default tick rate.
        if cx.tick().0.is_multiple_of(60) {
            self.health.hurt(cx, 1);
        }
        if let (0, Some(peer)) = (self.health.percent(), cx.owner()) {
            *self = Self::new(peer);
            cx.teleport();
        }
    }

    /// Eats a stew.
    #[rpc(to = Server)]
    pub fn eat(&mut self, cx: &mut ServerCx<Self>) -> Reply {
        let meal = crate::items::STEW.times(1);
        self.pack.exchange(&[meal], &[])?;
        self.health.heal(cx, 30);
        Ok(meal)
    }
}
