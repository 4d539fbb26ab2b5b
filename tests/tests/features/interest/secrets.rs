//! What is hidden from a client never reaches it.

use super::*;

#[test]
fn a_struct_with_visible_if_is_shown_to_some_peers() {
    let (mut sim, _) = within_radius(2);
    let victim = Some(sim.peer(1));
    let ghost = spawn(
        &mut sim.server,
        Ghost {
            position: Vec3::ZERO,
            victim,
        },
    );
    settle(&mut sim);
    assert_eq!([0, 1].map(|client| has(&sim, client, ghost)), [false, true]);
    let victim = Some(sim.peer(0));
    on_server(&mut sim.server, ghost, |ghost, _| ghost.victim = victim);
    settle(&mut sim);
    assert_eq!([0, 1].map(|client| has(&sim, client, ghost)), [true, false]);
}

#[test]
fn a_field_with_visible_if_follows_its_condition_and_resets_when_that_ends() {
    let (mut sim, scouts) = moor(2, Link::bad(), Interest::new());
    on_server(&mut sim.server, scouts[0], |scout, _| {
        (scout.plan, scout.ammo) = ("flank".to_owned(), 30)
    });
    let mut seen_by_second_on = |team: u8| {
        // Only the viewer changes, and not the entity that has the fields.
        on_server(&mut sim.server, scouts[1], |scout, _| scout.team = team);
        settle(&mut sim);
        assert_eq!(sim.clients[0].get(scouts[0]).unwrap().ammo, 30);
        let ammo = sim.clients[1].get(scouts[0]).unwrap().ammo;
        (ammo, notes(&mut sim.clients[1]))
    };
    assert_eq!(seen_by_second_on(1), (0, vec![]));
    assert_eq!(
        seen_by_second_on(0),
        (30, vec![r#"plan "" to "flank""#.to_owned()])
    );
    assert_eq!(
        seen_by_second_on(2),
        (0, vec![r#"plan "flank" to """#.to_owned()])
    );
}

#[test]
fn private_fields_follow_a_change_of_owner() {
    let (mut sim, _) = moor(2, Link::bad(), Interest::new().radius(RADIUS));
    let spare = Scout {
        team: 9,
        ammo: 5,
        pin_code: 1234,
        ..Scout::default()
    };
    let spare = spawn(&mut sim.server, spare);
    for owner in [0, 1, 0] {
        let peer = sim.peer(owner);
        sim.server
            .with_server(|_, cx| cx.give_ownership(spare, peer));
        settle(&mut sim);
        let seen = |client: usize| {
            sim.clients[client]
                .get(spare)
                .map(|it| (it.ammo, it.pin_code))
        };
        assert_eq!(
            [seen(owner), seen(1 - owner)],
            [Some((5, 1234)), Some((0, 0))]
        );
    }
}

#[test]
fn calls_reach_only_the_clients_that_have_the_entity() {
    let (mut sim, scouts) = within_radius(2);
    on_server(&mut sim.server, scouts[1], |scout, _| {
        scout.position = east(100.0)
    });
    let (old, peers) = (
        spawn(&mut sim.server, rock(Vec3::ZERO)),
        sim.server.world().peers(),
    );
    settle(&mut sim);
    on_server(&mut sim.server, old, |rock, cx| rock.whisper(cx, peers));
    // This one lives for less than a send.
    let brief = spawn(&mut sim.server, rock(Vec3::ZERO));
    on_server(&mut sim.server, brief, |rock, cx| {
        rock.crack(cx);
        cx.despawn(brief);
    });
    settle(&mut sim);
    assert_eq!(notes(&mut sim.clients[0]), ["whisper", "crack"]);
    assert_eq!(sim.clients[0].drain().last(), Some(Sighting::Despawn));
    assert_eq!(notes(&mut sim.clients[1]), NONE);
    assert_eq!(sim.clients[1].stats().unwrap().calls_dropped, 0);
}

#[test]
fn a_reference_to_a_hidden_entity_resolves_only_while_it_is_relevant() {
    let (mut sim, scouts) = moor(1, Link::bad(), Interest::new().radius(RADIUS));
    let id = spawn(&mut sim.server, rock(east(100.0)));
    for (x, expected) in [(0.0, false), (90.0, true), (0.0, false), (90.0, true)] {
        on_server(&mut sim.server, scouts[0], |scout, _| {
            scout.position = east(x)
        });
        settle(&mut sim);
        assert_eq!(sim.clients[0].get(id).is_some(), expected);
    }
}

/// Plays the same visible game, with secrets that follow from `secret`. Returns what the first
/// client is sent.
fn play_with_secrets(secret: u32) -> Vec<(PacketKind, Vec<u8>)> {
    let (mut sim, scouts) = moor(
        2,
        Link::bad(),
        Interest::new().radius(RADIUS).sight_test(behind_no_wall),
    );
    let sent = record(&sim.lines[0], |packet| packet.direction == Direction::Down);
    let visible = spawn(&mut sim.server, rock(east(1.0)));
    let mut hidden = Vec::new();
    for tick in 0..300 {
        let value = secret * (tick + 1);
        if tick % 40 < 20 {
            on_server(&mut sim.server, visible, |rock, _| rock.position.y += 0.01);
        }
        if value % 7 == 1 {
            let position = [east(100.0), Vec3::Z * 10.0, Vec3::ZERO][hidden.len() % 3];
            hidden.push(spawn(&mut sim.server, rock(position)));
            if position == Vec3::ZERO {
                set_relevance(&mut sim, hidden[hidden.len() - 1], Relevance::Withheld);
            }
            spawn(
                &mut sim.server,
                Ghost {
                    position,
                    victim: None,
                },
            );
        }
        for &id in &hidden {
            on_server(&mut sim.server, id, |rock, cx| {
                rock.age = value;
                rock.crack(cx);
            });
        }
        on_server(&mut sim.server, scouts[1], |scout, _| {
            (scout.plan, scout.ammo, scout.pin_code) = (value.to_string(), value as u16, value);
        });
        sim.step();
    }
    let packets = sent.take().into_iter();
    packets.map(|packet| (packet.kind, packet.bytes)).collect()
}

#[test]
fn two_games_that_differ_only_in_secrets_send_a_client_the_same_bytes() {
    let plain = play_with_secrets(0);
    assert!(plain.iter().filter(|it| it.0 == PacketKind::State).count() > 50);
    assert!(plain == play_with_secrets(3) && plain == play_with_secrets(12_345));
}
