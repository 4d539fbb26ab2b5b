//! A player learns that an authored entity has despawned only once its `visible_if` lets them.

use tickwire::{
    prelude::*,
    testing::{Direction, Sim},
};
use tickwire_tests::{SECOND, record};

#[net_game(schema = "tombstones.toml")]
#[derive(Default)]
struct Crypt {
    /// The level of trap that each peer can detect.
    skills: Vec<(PeerId, u8)>,
}

#[net_game]
impl Crypt {
    #[on(layer_loaded)]
    fn build(&mut self, cx: &mut Cx<Self>, layer: &LayerLoad) {
        cx.place(layer, Trap { level: 2 });
    }
}

#[net_entity(visible_if = is_detected)]
struct Trap {
    #[replicated]
    level: u8,
}

#[net_entity]
impl Trap {
    fn is_detected(&self, world: &World, peer: PeerId) -> bool {
        let mut skills = world.iter::<Crypt>().flat_map(|it| &it.1.skills);
        skills.any(|&(who, skill)| who == peer && skill >= self.level)
    }
}

fn crypt(clients: usize) -> (Sim<Crypt>, Id<Trap>) {
    let mut sim = Sim::new(Crypt::default(), clients, Link::perfect());
    sim.server.with_server(|_, cx| cx.load_layer("hall"));
    sim.run(SECOND);
    let trap = sim.server.world().ids()[0];
    (sim, trap)
}

fn teach(sim: &mut Sim<Crypt>, client: usize, skill: u8) {
    let peer = sim.peer(client);
    sim.server
        .with_server(|it, _| it.skills.push((peer, skill)));
    sim.run(SECOND);
}

fn holders(sim: &Sim<Crypt>, trap: Id<Trap>) -> Vec<bool> {
    let clients = sim.clients.iter();
    clients.map(|it| it.get(trap).is_some()).collect()
}

#[test]
fn a_despawn_is_learnt_once_the_condition_passes_for_the_entitys_last_state() {
    let (mut sim, trap) = crypt(2);
    teach(&mut sim, 0, 3);
    sim.server.with_server(|_, cx| {
        cx.with(trap, |trap, _| trap.level = 3).unwrap();
        cx.despawn(trap);
    });
    sim.run(SECOND);
    sim.join(Link::perfect());
    sim.run(SECOND);
    assert_eq!(holders(&sim, trap), [false, true, true]);
    assert_eq!(
        sim.server
            .peer_stats(sim.peer(1))
            .unwrap()
            .withheld
            .by_condition,
        0
    );
    teach(&mut sim, 1, 2);
    teach(&mut sim, 2, 3);
    assert_eq!(holders(&sim, trap), [false, true, false]);

    let peer = sim.peer(1);
    (sim.server).with_server(|_, cx| cx.set_relevance(peer, trap, Relevance::Pinned));
    sim.run(SECOND);
    assert_eq!(holders(&sim, trap), [false; 3]);
}

#[test]
fn a_hidden_despawn_changes_no_byte_that_a_client_is_sent() {
    let play = |is_sprung: bool| {
        let (mut sim, trap) = crypt(1);
        let sent = record(&sim.lines[0], |packet| packet.direction == Direction::Down);
        if is_sprung {
            sim.server.with_server(|_, cx| cx.despawn(trap));
        }
        sim.run(SECOND);
        sim.server.with_server(|_, cx| cx.unload_layer("hall"));
        sim.run(SECOND);
        assert_eq!(holders(&sim, trap), [false]);
        sent.take()
    };
    assert!(play(true) == play(false));
}

#[test]
fn whoever_has_an_entity_sees_it_go_though_its_last_handler_hid_it() {
    let (mut sim, trap) = crypt(2);
    teach(&mut sim, 0, 3);
    sim.server.with_server(|_, cx| {
        cx.with(trap, |trap, _| trap.level = 9).unwrap();
        cx.despawn(trap);
    });
    sim.run(SECOND);
    assert_eq!(holders(&sim, trap), [false, true]);
}
