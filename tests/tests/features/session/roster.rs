//! What a scoreboard and a spawner need of the roster.

use tickwire::{SpawnError, prelude::*, testing::Sim};
use tickwire_tests::{SECOND, ms};

#[net_game(schema = "roster.toml")]
struct Club;

#[net_entity]
#[derive(Default)]
struct Member;

fn link(round_trip: u64) -> Link {
    Link::perfect().round_trip(ms(round_trip))
}

/// Checks that every player's figure for each player is near the server's.
fn assert_agreed(sim: &Sim<Club>, count: usize) {
    let server = sim.server.server_world().unwrap();
    for viewer in sim.clients.iter().chain([&sim.server]).map(Session::world) {
        assert_eq!(viewer.peers().len(), count);
        for peer in viewer.peers() {
            let (seen, true_one) = (
                viewer.round_trip(peer).unwrap(),
                server.round_trip(peer).unwrap(),
            );
            assert!(
                seen.abs_diff(true_one) <= ms(5).max(true_one / 8),
                "{peer}: {seen:?} for {true_one:?}"
            );
        }
    }
}

#[test]
fn every_player_reads_every_round_trip_as_it_changes_and_a_latecomer_too() {
    let mut sim = Sim::hosted(Club, Config::default());
    [40, 200].into_iter().for_each(|it| _ = sim.join(link(it)));
    sim.run(4 * SECOND);
    assert_agreed(&sim, 3);
    sim.lines[0].set_link(link(300));
    sim.run(10 * SECOND);
    assert!(sim.clients[1].world().round_trip(sim.peer(0)).unwrap() > ms(260));
    sim.join(link(100));
    sim.run(4 * SECOND);
    assert_agreed(&sim, 4);
}

#[test]
fn a_player_who_resumes_is_told_them_again() {
    let config = Config::default().timeout(SECOND).resume_grace(60 * SECOND);
    let mut sim = Sim::hosted(Club, config.clone());
    [60, 150]
        .into_iter()
        .for_each(|it| _ = sim.connect(config.clone().link(link(it))));
    sim.run(4 * SECOND);
    sim.lines[0].set_link(link(60).loss(1.0));
    sim.run(3 * SECOND);
    sim.lines[0].set_link(link(60));
    sim.run(10 * SECOND);
    assert_agreed(&sim, 3);
}

#[test]
fn an_entity_spawned_by_name_for_a_peer_is_theirs_and_leaves_with_them() {
    let mut sim = Sim::new(Club, 2, link(50));
    let peer = sim.peer(0);
    let spawn = |sim: &mut Sim<Club>, name| {
        sim.server
            .with_server(|_, cx| cx.spawn_named_for(peer, name))
            .unwrap()
    };
    assert_eq!(
        spawn(&mut sim, "Guest"),
        Err(SpawnError::UnknownName("Guest".to_owned()))
    );
    let id = spawn(&mut sim, "Member").unwrap();
    sim.converge();
    assert_eq!(sim.clients[0].mine::<Member>(), id.typed());
    sim.clients[0].leave();
    sim.run(SECOND);
    spawn(&mut sim, "Member").unwrap();
    assert_eq!(sim.server.view::<Member>().count(), 0);
}
