//! Rules of interest that come when the game is under way.

use super::*;

#[net_game(schema = "late.toml")]
struct Field;

#[net_entity]
#[derive(Default)]
struct Sheep {
    #[replicated(position, interpolate)]
    position: Vec3,
    #[replicated(to = Owner)]
    mood: u8,
}

#[test]
fn hiding_can_begin_in_the_middle_of_a_game() {
    let mut sim = Sim::new(Field, 2, Link::bad());
    let peer = sim.peer(0);
    let mut flock: Vec<_> = (0..100)
        .map(|_| spawn(&mut sim.server, Sheep::default()))
        .collect();
    flock.push(spawn_for(
        &mut sim.server,
        peer,
        Sheep {
            mood: 7,
            ..Sheep::default()
        },
    ));
    for tick in 0..240 {
        for &id in &flock {
            on_server(&mut sim.server, id, |sheep, _| sheep.position.x += 0.1);
        }
        if tick == 120 {
            sim.clients[0].events().for_each(drop);
            sim.server
                .with_server(|_, cx| cx.set_relevance(peer, flock[3], Relevance::Withheld));
        }
        sim.step();
    }
    sim.run(SECOND);
    sim.converge();
    assert_eq!(
        sim.clients[0].events().collect::<Vec<_>>(),
        [Event::Despawned(flock[3].into())]
    );
    assert_eq!(sim.clients[1].view::<Sheep>().count(), 101);
}
