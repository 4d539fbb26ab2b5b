use tickwire::{Transform, prelude::*};

use crate::{Inventory, Refusal};

/// How near a player must be to use something, in metres.
pub const REACH: f32 = 2.0;

/// A place in the world, which a player must walk up to.
#[net_part]
pub struct Interactable {
    /// Where it is.
    #[part]
    pub body: Transform,
}

#[net_part]
impl Interactable {
    /// On the ground at `place`.
    pub fn at(place: Vec2) -> Self {
        let body = Transform::at(place.extend(0.0));
        Self { body }
    }

    /// Where on the ground it is.
    pub fn place(&self) -> Vec2 {
        self.body.position.truncate()
    }

    /// Runs `action` on the inventory of the player whose call this is, if they are within reach.
    /// Nobody can interact with themselves.
    #[server_only]
    pub fn interact<R>(
        &self,
        cx: &mut ServerCx<Self>,
        action: impl FnOnce(&mut Inventory) -> Result<R, Refusal>,
    ) -> Result<R, Refusal> {
        let pack = (cx.sender()).and_then(|peer| cx.owned_by::<Inventory>(peer).next());
        let pack = pack.ok_or(Refusal::Unavailable)?;
        // An entity is out of the world while its handler runs, so this never finds the holder.
        let user = cx.part::<Transform>(pack).ok_or(Refusal::Unavailable)?;
        if user.position.distance(self.body.position) > REACH {
            return Err(Refusal::TooFar);
        }
        (cx.with(pack, |pack, _| action(pack))).unwrap_or(Err(Refusal::Unavailable))
    }
}
