//! Every macro, with nothing in scope. The crate in `ui-tests/renamed` compiles this file too.

#![no_implicit_prelude]

use super::runtime;

#[runtime::net_game(schema = "no_prelude.toml")]
pub struct Park;

#[derive(runtime::Wire, ::core::default::Default)]
pub struct Pad<T = u8> {
    #[wire(range = 0..=9)]
    pub push: u8,
    #[wire(skip)]
    pub last: T,
}

#[runtime::net_entity(visible_if = is_out)]
#[derive(::core::default::Default)]
pub struct Swing {
    #[predicted(codec = codecs::Height, interpolate)]
    pub height: f32,
    #[replicated(from = Owner, check = is_near, position)]
    pub at: runtime::glam::Vec3,
    #[replicated(on_change = creak)]
    pub pushes: u8,
    #[client_only]
    pub creaks: u8,
}

#[runtime::net_entity]
impl Swing {
    #[predicted]
    fn sway(&mut self, _: &mut runtime::Cx<Self>, pad: &Pad) {
        self.height += <f32 as ::core::convert::From<u8>>::from(pad.push + pad.last);
    }

    #[rpc(to = Server)]
    pub fn push(&mut self, _: &mut runtime::ServerCx<Self>, times: u8) {
        self.pushes += times;
    }

    #[rpc(to = Peers, channel = Gossip)]
    fn wave(&self, _: &mut runtime::ClientCx<Self>) {}

    #[on(peer_joined)]
    fn greet(&self, cx: &mut runtime::ServerCx<Self>, peer: runtime::PeerId) {
        self.wave(cx, [peer]);
    }

    fn creak(&mut self, _: &mut runtime::ClientCx<Self>, old: &u8, new: &u8) {
        self.creaks += new - old;
    }

    fn is_near(&self, _: &mut runtime::ServerCx<Self>, new: &runtime::glam::Vec3) -> bool {
        self.at.distance(*new) < 1.0
    }

    fn is_out(&self, _: &runtime::World, _: runtime::PeerId) -> bool {
        self.pushes < 9
    }
}

#[runtime::rollback]
pub enum Tag {
    Waiting,
    Running(u8, #[rollback(serde)] u8, #[rollback(skip)] u8),
}

#[runtime::rollback]
impl Tag {
    #[on(frame)]
    fn run(&mut self, _: &runtime::Inputs<Pad>) {
        if let Self::Running(laps, pace, seen) = self {
            (*laps, *seen) = (laps.wrapping_add(*pace), *laps);
        }
    }
}

#[test]
fn a_push_is_heard() {
    let mut sim = runtime::testing::Sim::new(Park, 1, runtime::Link::perfect());
    let (peer, swing) = (sim.peer(0), <Swing as ::core::default::Default>::default());
    let id = sim
        .server
        .with_server(|_, cx| cx.spawn_for(peer, swing))
        .unwrap();
    sim.converge();
    sim.clients[0]
        .with(id, |swing, cx| swing.push(cx, 2))
        .unwrap();
    sim.run_until(|sim| sim.clients[0].get(id).unwrap().creaks == 2);
    ::core::assert_eq!(sim.server.get(id).unwrap().pushes, 2);
}
