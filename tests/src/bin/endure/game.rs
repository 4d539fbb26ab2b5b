//! A game whose entities, calls and messages keep coming and going.

use tickwire::prelude::*;

#[net_game(schema = "src/bin/endure/net.toml")]
pub struct Commons;

#[net_game]
impl Commons {
    #[on(spawn)]
    fn open(&mut self, cx: &mut ServerCx<Self>) {
        cx.set_interest(Interest::new().radius(20.0));
    }

    #[on(peer_joined)]
    fn welcome(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        cx.spawn_for(peer, Walker::default());
    }

    #[on(message)]
    fn echo(&mut self, cx: &mut ServerCx<Self>, message: &Message) {
        if let Some(sender) = message.sender() {
            let _ = cx.send(To::Peer(sender), message.kind(), message.bytes());
        }
    }
}

#[derive(Wire, Clone, Copy, Default)]
pub struct Stride(#[wire(range = -1.0..=1.0, bits = 8)] pub Vec2);

#[net_entity]
#[derive(Default)]
pub struct Walker {
    #[predicted(interpolate, position)]
    position: Vec3,
}

#[net_entity]
impl Walker {
    #[predicted]
    fn walk(&mut self, cx: &mut Cx<Self>, Stride(way): &Stride) {
        self.position = (self.position + way.extend(0.0) * 10.0 * cx.dt()).clamp_length_max(30.0);
    }

    #[rpc(to = Server)]
    pub fn drop_pebble(&mut self, cx: &mut ServerCx<Self>) {
        let (position, age) = (self.position, 0);
        cx.spawn(Pebble { position, age });
    }
}

#[net_entity]
pub struct Pebble {
    #[replicated(position)]
    position: Vec3,
    #[replicated]
    age: u8,
}

#[net_entity]
impl Pebble {
    #[on(tick)]
    fn wear(&mut self, cx: &mut ServerCx<Self>) {
        self.age += 1;
        if self.age == 120 {
            cx.despawn(cx.id());
        }
    }
}
