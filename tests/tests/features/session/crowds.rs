//! A server with many players: its threads, what it sheds when it is overloaded, and load bots.

mod load_bots;
mod overload;
mod threads;

use tickwire::{prelude::*, testing::Sim};
use tickwire_tests::SECOND;

const RADIUS: f32 = 60.0;

#[net_game(schema = "crowds.toml")]
#[derive(Default)]
struct Square {
    #[replicated]
    greetings: u32,
}

#[net_game]
impl Square {
    #[on(peer_joined)]
    fn welcome(&mut self, cx: &mut ServerCx<Self>, peer: PeerId) {
        let position = Vec3::X * (peer.get() - 1) as f32;
        cx.spawn_for(peer, Walker { position, steps: 0 });
    }

    #[rpc(to = Server, require_owner = false)]
    fn greet(&mut self, _: &mut ServerCx<Self>) -> u32 {
        self.greetings += 1;
        self.greetings
    }
}

#[net_entity]
struct Walker {
    #[predicted(position, interpolate)]
    position: Vec3,
    #[predicted]
    steps: u32,
}

#[net_entity]
impl Walker {
    #[predicted]
    fn walk(&mut self, _: &mut Cx<Self>, pace: &i8) {
        self.position.z += f32::from(*pace) / 64.0;
        self.steps += u32::from(*pace != 0);
    }

    #[rpc(to = Server)]
    fn wave(&mut self, cx: &mut ServerCx<Self>) {
        cx.emit(cx.id());
    }
}

/// It is seen from within the radius.
#[net_entity]
struct Pigeon {
    #[replicated(position)]
    position: Vec3,
    #[replicated(interpolate)]
    age: f32,
    #[replicated(on_change = flap)]
    beats: u32,
    flaps: u32,
}

#[net_entity]
impl Pigeon {
    fn at(x: f32) -> Self {
        Self {
            position: Vec3::X * x,
            age: 0.0,
            beats: 0,
            flaps: 0,
        }
    }

    #[on(tick)]
    fn live(&mut self, _: &mut ServerCx<Self>) {
        self.age += 1.0;
        self.beats += 1;
    }

    fn flap(&mut self, _: &mut ClientCx<Self>, _old: &u32, _new: &u32) {
        self.flaps += 1;
    }

    /// Says whether the state that it followed has come.
    #[rpc(to = Observers, channel = Side)]
    fn coo(&mut self, cx: &mut ClientCx<Self>, beats: u32) {
        cx.emit((beats, self.beats >= beats));
    }
}

/// Every client shares its block.
#[net_entity(always_relevant)]
struct Clock {
    #[replicated]
    hour: u32,
}

fn square(server: Config, clients: usize, client: &Config) -> Sim<Square> {
    let mut sim = Sim::dedicated(Square::default(), server.max_clients(0));
    sim.server
        .with_server(|_, cx| cx.set_interest(Interest::new().radius(RADIUS)));
    for _ in 0..clients {
        sim.connect(client.clone());
    }
    sim.run(SECOND);
    assert!(sim.clients.iter().all(|it| it.status() == Status::Joined));
    sim
}
