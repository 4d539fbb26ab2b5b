//! A rocket, which its owner sees from the tick that they launch it.

use tickwire::{
    physics::{Collider, Hit},
    prelude::*,
};

use super::{Crate, Effect, Player, codecs, level};

const SPEED: f32 = 22.0;
const DAMAGE: f32 = 60.0;
/// The speed that a blast gives to what is at its middle.
const THROW: f32 = 9.0;

/// It flies straight until it hits something, which in a closed hall it always does.
#[net_entity]
#[derive(Default)]
pub struct Rocket {
    /// Where its nose is.
    #[predicted(codec = codecs::Position, interpolate, position)]
    pub position: Vec3,
    /// The unit vector along which it flies.
    #[predicted(range = -1.0..=1.0, bits = 8)]
    pub direction: Vec3,
    #[save(skip)]
    has_shown_blast: bool,
}

#[net_entity]
impl Rocket {
    /// How far a blast reaches.
    pub const BLAST_RADIUS: f32 = 3.0;

    pub(super) fn new(position: Vec3, direction: Vec3) -> Self {
        Self {
            position,
            direction,
            has_shown_blast: false,
        }
    }

    #[predicted]
    fn fly(&mut self, cx: &mut Cx<Self>) {
        let reach = SPEED * cx.dt();
        let Some(hit) = self.look_ahead(cx, reach) else {
            self.position += self.direction * reach;
            return;
        };
        self.position = hit.point + hit.normal * 0.05;
        match cx.server() {
            Some(mut cx) => self.explode(&mut cx, hit.entity()),
            None => self.show_blast(cx, self.position),
        }
        cx.despawn_predicted();
    }

    /// The server looks at the world as the owner saw it, so that the two agree on what is hit.
    fn look_ahead(&self, cx: &mut Cx<Self>, reach: f32) -> Option<Hit> {
        let past = cx.server().and_then(|cx| cx.rewind().ok());
        let query = past.as_ref().map_or(cx.query(), |past| past.query());
        let query = if cx.game()?.has_contact {
            query.skip(cx.owned_by::<Player>(cx.owner()?))
        } else {
            query.only_level()
        };
        query.raycast(self.position, self.direction, reach)
    }

    #[server_only]
    fn explode(&mut self, cx: &mut ServerCx<Self>, struck: Option<Id<Player>>) {
        self.exploded(cx, self.position);
        let Some(attacker) = cx.owner() else { return };
        for hit in cx.overlap(&Collider::ball(Self::BLAST_RADIUS), self.position) {
            if !level::is_clear(cx, self.position, hit.point) {
                continue;
            }
            let mut strength = 1.0 - hit.distance / Self::BLAST_RADIUS;
            let push = (Vec3::Y * 0.5 - hit.normal).normalize_or_zero() * THROW * strength;
            if let Some(id) = hit.entity::<Crate>() {
                cx.apply_impulse_at(id, push * Crate::MASS, hit.point);
            } else if let Some(id) = hit.entity::<Player>() {
                // A player whom it struck in the past has moved on a little since.
                if struck == Some(id) {
                    strength = 1.0;
                }
                cx.later(id, move |player, cx| {
                    if !player.is_parrying {
                        player.hurt(cx, attacker, (DAMAGE * strength) as u8, push);
                    }
                });
            }
        }
    }

    /// The owner is told too, in case it did not predict the blast.
    #[rpc(to = Observers)]
    fn exploded(&mut self, cx: &mut Cx<Self>, #[wire(codec = codecs::Position)] at: Vec3) {
        self.show_blast(cx, at);
    }

    fn show_blast(&mut self, cx: &mut Cx<Self>, at: Vec3) {
        if !self.has_shown_blast && !cx.is_replaying() {
            self.has_shown_blast = true;
            cx.emit(Effect::Blast(at));
        }
    }
}
