//! Every attribute, option and kind of codec.

use tickwire::prelude::*;

const REACH: f32 = 12.5;
const MAX_HEALTH: u16 = 100;

#[net_game(schema = "every_option.toml")]
pub struct Arena {
    #[replicated]
    round: u32,
}

#[net_game]
impl Arena {
    #[on(peer_joined)]
    fn welcome(&self, cx: &mut ServerCx<Self>, peer: PeerId) {
        cx.spawn_for(peer, Player::default());
        self.load_map(cx, [peer], vec![1, 2, 3]);
    }

    #[on(peer_left)]
    fn part(&self, cx: &mut Cx<Self>, _peer: PeerId) {
        self.vote(cx, (1, 2), 0);
    }

    #[rpc(to = Peers, channel = Maps)]
    fn load_map(&self, cx: &mut ClientCx<Self>, bytes: Vec<u8>) {
        cx.emit((self.round, bytes.len()));
    }

    #[rpc(to = Server, require_owner = false)]
    fn vote(&mut self, _: &mut Cx<Self>, (map, mode): (u32, u32), _: u8) {
        self.round = map + mode;
    }
}

#[derive(Wire, Default)]
pub struct Controls {
    #[wire(codec = codecs::Stick)]
    walk: Vec2,
}

#[net_entity]
#[derive(Default)]
struct Player {
    #[replicated(codec = codecs::Position)]
    position: Vec3,
    #[replicated(codec = codecs::Heading, interval = "0.1s")]
    heading: f32,
    #[replicated(codec = codecs::Ammo, to = Owner)]
    ammo: u8,
    #[replicated(range = 0..=MAX_HEALTH, on_change = health_changed, to = Observers)]
    health: u16,
    #[replicated(range = -REACH..=REACH * 2.0, step = 0.5)]
    lean: f32,
    #[replicated(on_change = renamed)]
    name: String,
    #[server_only]
    last_attacker: Option<Id<Player>>,
    #[replicated]
    rival: Option<Id<Self>>,
    #[client_only]
    flash: f32,
}

#[net_entity]
impl Player {
    const DAMAGE: u16 = 25;

    #[on(spawn, authority_gained, authority_lost)]
    #[on(despawn)]
    fn settle(&mut self, _cx: &mut ClientCx<Self>) {
        self.flash = 0.0;
    }

    #[on(tick)]
    fn think(&mut self, cx: &mut ServerCx<Self>) {
        self.fire(cx, 0.5);
    }

    /// Sends a shot.
    #[rpc(to = Server, require_owner)]
    pub fn fire(
        &mut self,
        cx: &mut ServerCx<Self>,
        #[wire(codec = codecs::Charge)] mut power: f32,
    ) {
        power *= 2.0;
        self.hurt(cx);
        self.shot(cx);
        self.recoil(cx, power);
    }

    #[rpc(to = Observers, exclude_owner, channel = Unreliable)]
    fn shot(&mut self, cx: &mut ClientCx<Self>) {
        self.blink(cx);
    }

    #[rpc(to = Owner, channel = UnreliableSequenced)]
    fn recoil(&mut self, _cx: &mut ClientCx<Self>, #[wire(range = 0..=2, bits = 4)] power: f32) {
        self.flash = power;
    }

    #[server_only]
    fn hurt(&mut self, cx: &mut ServerCx<Self>) {
        self.health = self.health.saturating_sub(Self::DAMAGE);
        self.last_attacker = Some(cx.id());
    }

    #[client_only]
    fn blink(&mut self, _cx: &mut ClientCx<Self>) {
        self.flash = 1.0;
    }

    fn health_changed(&mut self, _cx: &mut ClientCx<Self>, old: &u16, new: &u16) {
        self.flash = f32::from(old.abs_diff(*new));
    }

    fn renamed(&self, cx: &mut Cx<Self>, old: &str, new: &str) {
        cx.emit((self.position, format!("{old} is now {new}")));
    }
}

mod weapons {
    use tickwire::glam::Vec4;
    use tickwire::prelude::*;

    /// It has no `impl` block and no `Default`.
    #[net_entity]
    pub struct Rocket {
        #[replicated(codec = super::codecs::Facing)]
        facing: Quat,
        #[replicated(codec = super::codecs::Colour)]
        trail: Vec4,
    }
}

#[test]
fn registers() {
    <Arena as tickwire::Game>::register();
}
