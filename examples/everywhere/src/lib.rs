//! Players walk about a plaza, pick up coins and wave. These rules are the same in every engine.

#![expect(missing_docs, reason = "the fields speak for themselves")]

use tickwire::{Transform, prelude::*};

tickwire_c::export!(Plaza, host = Plaza::default);

/// How far the plaza reaches from its middle, in pixels.
pub const REACH: Vec3 = Vec3::new(300.0, 220.0, 0.0);
/// In pixels a second.
const SPEED: f32 = 160.0;
const COINS: u64 = 5;
const MAX_NAME_CHARS: usize = 16;

#[derive(Wire, Default)]
pub struct Controls {
    #[wire(range = -1.0..=1.0, bits = 8)]
    pub walk: Vec2,
}

#[net_game(schema = "net.toml")]
#[derive(Default)]
pub struct Plaza;

#[net_game]
impl Plaza {
    #[on(spawn)]
    fn scatter(&mut self, cx: &mut ServerCx<Self>) {
        for number in 0..COINS {
            cx.spawn(Coin {
                body: somewhere(number),
            });
        }
    }

    #[on(peer_joined)]
    fn admit(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        let body = somewhere(COINS + u64::from(peer.get()));
        cx.spawn_for(
            peer,
            Player {
                body,
                ..Player::default()
            },
        );
    }
}

#[net_entity]
#[derive(Default)]
pub struct Player {
    #[part]
    pub body: Transform,
    #[replicated]
    pub nickname: String,
    #[replicated]
    pub score: u32,
}

#[net_entity]
impl Player {
    #[predicted]
    fn walk(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        let step = input.walk.clamp_length_max(1.0).extend(0.0) * SPEED * cx.dt();
        self.body.position = (self.body.position + step).clamp(-REACH, REACH);
    }

    /// Names the player, and returns a greeting.
    #[rpc(to = Server)]
    pub fn introduce(&mut self, _cx: &mut ServerCx<Self>, nickname: String) -> String {
        self.nickname = nickname.chars().take(MAX_NAME_CHARS).collect();
        format!("Welcome, {}!", self.nickname)
    }

    #[rpc(to = Server)]
    pub fn wave(&mut self, cx: &mut ServerCx<Self>) {
        self.waved(cx);
    }

    /// Bevy gets what this emits as a message. The other engines get the call itself as an event.
    #[rpc(to = Observers)]
    fn waved(&mut self, cx: &mut ClientCx<Self>) {
        cx.emit(Waved(cx.id()));
    }
}

pub struct Waved(pub Id<Player>);

#[net_entity]
pub struct Coin {
    #[part]
    pub body: Transform,
}

#[net_entity]
impl Coin {
    #[on(tick)]
    fn get_picked_up(&mut self, cx: &mut ServerCx<Self>) {
        let is_near = |it: &Player| it.body.position.distance(self.body.position) < 24.0;
        let Some((finder, _)) = cx.iter::<Player>().find(|it| is_near(it.1)) else {
            return;
        };
        cx.later(finder, |player, _| player.score += 1);
        cx.despawn(cx.id());
        cx.spawn(Coin {
            body: somewhere(cx.tick().0),
        });
    }
}

/// Spreads numbers evenly over the plaza.
fn somewhere(number: u64) -> Transform {
    let share = |step: f64| (number as f64 * step + 0.3).fract() as f32 * 1.6 - 0.8;
    Transform::at(REACH * Vec3::new(share(0.754_877_7), share(0.569_840_3), 0.0))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_lock_file_is_current() {
        tickwire::testing::check_lock::<super::Plaza>("net.lock");
    }
}
