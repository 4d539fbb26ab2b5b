//! Entities that are children of others.

use super::*;

#[test]
fn a_rig_arrives_whole_shares_its_owner_and_despawns_together() {
    let mut sim = Sim::new(Castle, 2, Link::bad());
    let [first, second] = [0, 1].map(|client| sim.peer(client));
    let horse = spawn_for(&mut sim.server, first, Horse::default());
    sim.join(Link::bad());
    settle(&mut sim);
    let saddles = sim.server.world().ids::<Saddle>();
    for client in &mut sim.clients {
        assert_eq!(notes(client), ["horse with 1"]);
        assert_eq!(client.world().children_of(horse), [saddles[0].into()]);
        assert_eq!(
            client.world().parent_of(saddles[1]),
            Some(saddles[0].into())
        );
        assert_eq!(client.world().owner_of(saddles[1]), Some(first));
    }

    let given = sim.server.with_server(|_, cx| {
        [
            cx.give_ownership(saddles[0], second),
            cx.give_ownership(horse, second),
        ]
    });
    assert_eq!(given, Some([false, true]));
    settle(&mut sim);
    assert_eq!(sim.clients[1].world().owned_by::<Saddle>(second).count(), 2);

    sim.server.with_server(|_, cx| cx.despawn(horse));
    settle(&mut sim);
    assert!(
        sim.clients
            .iter()
            .all(|it| it.view::<Saddle>().count() == 0)
    );
}

#[test]
fn children_are_relevant_exactly_when_their_root_is() {
    let mut sim = Sim::new(Castle, 1, Link::bad());
    look_from(&mut sim, Vec3::ZERO);
    let horse = spawn(&mut sim.server, Horse { position: FAR });
    for (point, saddles) in [(Vec3::ZERO, 0), (FAR, 2), (Vec3::ZERO, 0)] {
        look_from(&mut sim, point);
        assert_eq!(sim.clients[0].view::<Saddle>().count(), saddles);
    }
    sim.server
        .with_server(|_, cx| cx.spawn_child(horse, Saddle::default()));
    settle(&mut sim);
    look_from(&mut sim, FAR);
    assert_eq!(notes(&mut sim.clients[0]), ["horse with 1", "horse with 2"]);
}

#[test]
fn a_child_that_comes_too_late_for_its_hidden_parent_is_hidden_too() {
    let mut sim = Sim::new(Castle, 1, Link::perfect());
    look_from(&mut sim, Vec3::ZERO);
    let horse = spawn(&mut sim.server, Horse { position: FAR });
    settle(&mut sim);
    sim.clients[0].events().for_each(drop);
    sim.server.with_server(|_, cx| cx.despawn(horse));
    sim.server
        .with_server(|_, cx| cx.spawn_child(horse, Saddle::default()));
    settle(&mut sim);
    assert_eq!(sim.clients[0].events().collect::<Vec<_>>(), []);
}

#[test]
fn children_keep_their_order_whichever_of_them_go() {
    let mut sim = Sim::new(Castle, 1, Link::perfect());
    let horse = spawn(&mut sim.server, Horse::default());
    settle(&mut sim);
    let mut expected = sim.server.world().children_of(horse);
    // How many are added, and then the places of those that go.
    let rounds: [(usize, &[usize]); 5] = [
        (5, &[0]),
        (0, &[4]),
        (2, &[2, 2]),
        (0, &[1, 2, 0, 0]),
        (3, &[1]),
    ];
    for (added, gone) in rounds {
        sim.server.with_server(|_, cx| {
            for _ in 0..added {
                expected.push(cx.spawn_child(horse, Saddle::default()).into());
            }
            gone.iter().for_each(|&it| cx.despawn(expected.remove(it)));
        });
        settle(&mut sim);
        for world in [sim.server.world(), sim.clients[0].world()] {
            assert_eq!(world.children_of(horse), expected);
            assert_eq!(world.ids::<Saddle>().len(), expected.len());
        }
    }
    sim.server.with_server(|_, cx| cx.despawn(horse));
    settle(&mut sim);
    assert_eq!(sim.clients[0].view::<Saddle>().count(), 0);
}

#[test]
fn rigs_that_flap_and_change_hands_on_a_bad_link_converge() {
    let mut sim = Sim::new(Castle, 2, Link::bad());
    let peers = sim.server.world().peers();
    let mut horse = spawn(&mut sim.server, Horse::default());
    for round in 0..2000_usize {
        let (choice, peer) = (round * round / 7 % 8, peers[round / 3 % 2]);
        sim.server.with_server(|_, cx| match choice {
            0 => cx.set_relevance(peer, horse, Relevance::Withheld),
            1 => cx.set_relevance(peer, horse, Relevance::ByRules),
            2 => drop(cx.give_ownership(horse, peer)),
            3 => cx.take_ownership(horse),
            4 => drop(cx.spawn_child(
                horse,
                Saddle {
                    gold: round as u32,
                    ..Saddle::default()
                },
            )),
            5 => cx
                .children_of(horse)
                .into_iter()
                .take(1)
                .for_each(|id| cx.despawn(id)),
            6 if round % 5 == 0 => {
                cx.despawn(horse);
                horse = cx.spawn(Horse::default());
            }
            _ => {}
        });
        sim.step();
    }
    settle(&mut sim);
    assert!(sim.clients.iter().all(|it| it.status() == Status::Joined));
}

#[test]
fn an_avatar_leaves_with_its_owner_unless_it_is_marked_to_stay() {
    let mut sim = Sim::new(Castle, 2, Link::perfect());
    let peer = sim.peer(0);
    let [goes, stays] = [(); 2].map(|()| spawn_for(&mut sim.server, peer, Horse::default()));
    sim.server.with_server(|_, cx| cx.mark_to_stay(stays));
    settle(&mut sim);
    sim.clients[0].leave();
    settle(&mut sim);
    let world = sim.clients[1].world();
    assert!(!world.contains(goes) && world.contains(stays));
    let owners: Vec<_> = world
        .ids::<Saddle>()
        .into_iter()
        .map(|id| world.owner_of(id))
        .collect();
    assert_eq!(owners, [None, None]);
}
