use tickwire::prelude::*;

#[net_game(schema = "net.toml")]
pub struct Tag;

#[net_game]
impl Tag {
    #[on(peer_joined)]
    fn welcome(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        let is_first = cx.iter::<Runner>().next().is_none();
        let position = Vec2::X * if is_first { -5.0 } else { 5.0 };
        cx.spawn_for(peer, Runner { position, score: 0 });
    }
}

#[derive(Wire, Clone, Default)]
pub struct Controls {
    #[wire(range = -1.0..=1.0, bits = 8)]
    pub run: Vec2,
}

#[net_entity]
pub struct Runner {
    #[predicted(codec = codecs::Position, interpolate)]
    pub position: Vec2,
    #[replicated]
    pub score: u32,
}

#[net_entity]
impl Runner {
    #[predicted]
    fn run(&mut self, cx: &mut Cx<Self>, input: &Controls) {
        let step = input.run.clamp_length_max(1.0) * 6.0 * cx.dt();
        self.position = (self.position + step).clamp(Vec2::splat(-9.5), Vec2::splat(9.5));
    }

    #[rpc(to = Server, with_input)]
    pub fn tag(&mut self, cx: &mut ServerCx<Self>) {
        let Ok(past) = cx.rewind() else { return };
        for (id, seen) in past.iter::<Runner>() {
            if id != cx.id() && seen.position.distance(self.position) < 1.5 {
                self.score += 1;
                let far_side = -self.position.signum() * 8.0;
                cx.later(id, move |other, cx| {
                    other.position = far_side;
                    cx.teleport();
                });
            }
        }
    }
}
