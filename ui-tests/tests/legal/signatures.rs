//! Each form of the methods that attributes name. Clippy would object to some in a plain block.

use tickwire::prelude::*;
use tickwire::testing::Sim;

#[net_game(schema = "signatures.toml")]
struct Farm;

#[net_game]
impl Farm {
    #[on(peer_joined)]
    fn welcome(&self, cx: &mut ServerCx<Self>, peer: PeerId) {
        cx.spawn_for(peer, Cow::default());
    }
}

#[net_entity(priority = 2, visible_if = is_awake)]
#[derive(Default)]
struct Cow {
    #[predicted(position, interpolate)]
    at: Vec3,
    #[replicated(from = Owner, check = is_short, on_change = renamed)]
    name: String,
    #[replicated(from = Owner, check = is_even, on_change = noted)]
    bell: Option<u8>,
    #[replicated(on_change = counted, rotation, interpolate = tickwire::interpolate_angle)]
    heading: f32,
    #[replicated(on_change = listed)]
    meals: Vec<u8>,
    is_asleep: bool,
    changes: u8,
}

#[net_entity]
impl Cow {
    #[predicted]
    fn graze(&mut self, _: &mut Cx<Self>, input: &u8) {
        self.at.x += f32::from(*input);
    }

    #[rpc(to = Owner)]
    fn moo(&self, cx: &mut Cx<Self>, text: String) {
        cx.emit(text.len());
    }

    fn is_awake(&self, _: &World, _: PeerId) -> bool {
        !self.is_asleep
    }

    fn is_short(&self, _: &ServerCx<Self>, new: &str) -> bool {
        new.len() < 8
    }

    fn is_even(&mut self, _: &mut Cx<Self>, new: &Option<u8>) -> bool {
        new.is_none_or(|it| it % 2 == 0)
    }

    fn renamed(&self, cx: &mut ClientCx<Self>, _: &str, new: &str) {
        cx.emit(new.to_owned());
    }

    fn noted(&mut self, _: &Cx<Self>, _: &Option<u8>, _: &Option<u8>) {
        self.changes += 1;
    }

    fn counted(&mut self, _: &ClientCx<Self>, _: &f32, _: &f32) {
        self.changes += 1;
    }

    fn listed(&mut self, _: &mut Cx<Self>, _: &[u8], _: &[u8]) {
        self.changes += 1;
    }
}

#[test]
fn each_form_is_called() {
    let mut sim = Sim::new(Farm, 2, Link::perfect());
    sim.converge();
    let id = sim.clients[0].mine::<Cow>().unwrap();
    let write = sim.clients[0].with(id, |cow, _| {
        (cow.name, cow.bell) = ("Daisy".into(), Some(2));
    });
    assert!(write.is_ok());
    sim.server.with_server(|_, cx| {
        cx.later(id, |cow, cx| {
            (cow.heading, cow.meals) = (1.0, vec![1]);
            cow.moo(cx, "moo".to_owned());
        });
    });
    sim.run_until(|sim| sim.clients[1].get(id).unwrap().changes == 3);
    assert!(sim.clients[1].drain::<String>().eq(["Daisy"]));
    assert!(sim.clients[0].drain::<usize>().eq([3]));
}
