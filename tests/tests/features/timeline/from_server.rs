//! What the server does takes effect on a client in that order, and after the state before it.

use tickwire::{
    prelude::*,
    testing::{PacketKind, Sim, Verdict},
};
use tickwire_tests::{NONE, SECOND, hold, ms, notes, on_server, spawn};

use super::game::*;

fn found(sim: &mut Sim<Town>) -> Vec<Found> {
    sim.clients[0].drain().collect()
}

/// Two chests that the client has, with nothing left to read.
fn pair(sim: &mut Sim<Town>) -> [Id<Chest>; 2] {
    let chests = [0, 0].map(|coins| spawn(&mut sim.server, chest(coins)));
    sim.run_until(|sim| sim.clients[0].get(chests[1]).is_some());
    sim.run(SECOND);
    drop((found(sim), notes(&mut sim.clients[0])));
    chests
}

/// Sets the game's day and both chests' coins, and then does `act`.
fn change(
    sim: &mut Sim<Town>,
    chests: [Id<Chest>; 2],
    value: u32,
    act: impl FnOnce(&mut Chest, &mut ServerCx<Chest>, Id<Chest>),
) {
    sim.server.with_server(|town, _| town.day = value);
    on_server(&mut sim.server, chests[1], |it, _| it.coins = value);
    on_server(&mut sim.server, chests[0], |it, cx| {
        it.coins = value;
        act(it, cx, chests[1]);
    });
}

/// A clean link, a lossy one, and one that 400 entities of a far higher priority have filled.
fn conditions() -> [Sim<Town>; 3] {
    let mut crowded = town(Config::default().state_bytes_per_second(3000), lossy());
    (0..400).for_each(|_| _ = spawn(&mut crowded.server, Speck::default()));
    crowded.run(3 * SECOND);
    let [clean, lossy] = [clean(), lossy()].map(|link| town(Config::default(), link));
    [clean, lossy, crowded]
}

fn drop_state(sim: &Sim<Town>) {
    sim.lines[0].filter(|packet| match packet.kind {
        PacketKind::State => Verdict::Drop,
        _ => Verdict::Pass,
    });
}

#[test]
fn what_one_handler_does_takes_effect_in_that_order_whoever_owns_it() {
    for link in [clean(), lossy()] {
        let mut sim = town(Config::default(), link);
        let (own, peer) = (give(&mut sim, chest(1)), sim.peer(0));
        let [bell, gift] = pair(&mut sim);
        sim.server.with_server(|_, cx| {
            let ring = |cx: &mut ServerCx<Town>, id: Id<Chest>, text: &str| {
                cx.with(id, |it, cx| it.ring(cx, text.to_owned())).unwrap();
            };
            ring(cx, bell, "first");
            cx.load_layer("cellar");
            cx.spawn(chest(2));
            cx.despawn(own);
            ring(cx, bell, "second");
            cx.give_ownership(gift, peer);
            let new = cx.spawn_for(peer, chest(3));
            ring(cx, new, "third");
        });
        sim.run(2 * SECOND);
        let expected = [
            "first",
            "load cellar",
            "spawn 2",
            "despawn 1",
            "second",
            "gain 0",
            "spawn 3",
            "gain 3",
            "third",
        ];
        assert_eq!(notes(&mut sim.clients[0]), expected);
    }
}

#[test]
fn a_call_on_an_entity_whose_despawn_has_been_asked_for_still_finds_it() {
    let mut sim = town(Config::default(), clean());
    let [doomed, other] = pair(&mut sim);
    on_server(&mut sim.server, doomed, |it, cx| {
        cx.despawn(doomed);
        cx.despawn(other);
        it.show(cx, other);
    });
    sim.run(SECOND);
    assert_eq!(found(&mut sim)[0], Found(0, 0, Some(0)));
    assert_eq!(notes(&mut sim.clients[0]), ["despawn 0", "despawn 0"]);
}

#[test]
fn a_call_on_any_channel_finds_its_entity_the_game_and_the_entity_that_it_names() {
    for (number, mut sim) in conditions().into_iter().enumerate() {
        let chests = pair(&mut sim);
        let mut glints = 0;
        for value in 1..=90 {
            change(&mut sim, chests, value, |it, cx, other| match value % 3 {
                0 => it.show(cx, other),
                1 => it.show_aside(cx, other),
                _ => it.glint(cx, other),
            });
            sim.run(SECOND + ms(17));
            let (found, expected) = (found(&mut sim), Found(value, value, Some(value)));
            assert!(
                found == [expected] || (found.is_empty() && value % 3 == 2),
                "{number}: {found:?} on {value}"
            );
            glints += usize::from(value % 3 == 2) * found.len();
        }
        assert!(
            glints >= if number == 0 { 30 } else { 22 },
            "{number}: {glints}"
        );
    }
}

#[test]
fn each_hook_finds_the_game_and_the_entity_that_it_names() {
    for (number, mut sim) in conditions().into_iter().enumerate() {
        let ([_, twin], peer) = (pair(&mut sim), sim.peer(0));
        let mut subject = twin;
        for value in 1..=80 {
            if value % 4 == 1 {
                change(&mut sim, [twin; 2], value, |_, cx, twin| {
                    let twin = Some(twin);
                    subject = cx.spawn(Chest {
                        twin,
                        ..chest(value)
                    });
                });
            } else {
                change(&mut sim, [subject, twin], value, |it, cx, _| {
                    match value % 4 {
                        2 => drop(cx.give_ownership(subject, peer)),
                        // The chest that it comes to name has no hook of its own to wait for.
                        3 => it.twin = Some(cx.spawn(chest(value))),
                        _ => {
                            it.twin = Some(twin);
                            cx.despawn(subject);
                        }
                    }
                });
            }
            sim.run_until(|sim| sim.differences().iter().all(|it| it.contains("Speck")));
            sim.run(SECOND / 2 + ms(17));
            let mut found = found(&mut sim);
            if value % 4 == 3 {
                assert_eq!(found.remove(0), Found(value, value, None), "{number}");
            }
            found.dedup();
            assert_eq!(found, [Found(value, value, Some(value))], "{number}");
        }
    }
}

#[test]
fn a_late_joiners_spawn_hook_finds_an_entity_that_was_made_after_its_own() {
    let mut sim = town(Config::default(), clean());
    let chests = pair(&mut sim);
    change(&mut sim, chests, 5, |it, _, other| it.twin = Some(other));
    let late = sim.join(clean());
    let found: Vec<Found> = sim.clients[late].drain().collect();
    assert_eq!(found, [Found(5, 5, None), Found(5, 5, Some(5))]);
}

#[test]
fn a_reliable_call_brings_its_state_though_no_datagram_gets_through() {
    let mut sim = town(Config::default(), clean());
    let chests = pair(&mut sim);
    drop_state(&sim);
    change(&mut sim, chests, 7, |it, cx, other| it.show(cx, other));
    sim.run(ms(250));
    assert_eq!(found(&mut sim), [Found(7, 7, Some(7))]);
}

#[test]
fn a_call_on_another_channel_waits_a_second_for_its_state() {
    let mut sim = town(Config::default(), clean());
    let chests = pair(&mut sim);
    // The datagrams of another entity keep the view going.
    spawn(&mut sim.server, Hero::default());
    drop_state(&sim);
    sim.clients[0].set_input(Controls::default());
    change(&mut sim, chests, 7, |it, cx, other| {
        it.show_aside(cx, other);
        it.glint(cx, other);
        it.ring(cx, "the main channel goes on".to_owned());
    });
    sim.run(SECOND);
    assert_eq!(notes(&mut sim.clients[0]), ["the main channel goes on"]);
    assert_eq!(found(&mut sim), []);
    sim.run(SECOND / 2);
    // The main channel's call has brought its own chest and the game.
    assert_eq!(found(&mut sim), [Found(7, 7, Some(0))]);
    assert_eq!(sim.clients[0].stats().unwrap().calls_dropped, 1);
}

#[test]
fn a_change_hook_waits_a_second_for_the_spawn_that_it_names_and_the_view_does_not() {
    for (wait, named) in [(ms(800), Some(3)), (2 * SECOND, None)] {
        let mut sim = town(Config::default(), clean());
        let [id, _] = pair(&mut sim);
        hold(&sim.lines[0], |packet| packet.kind == PacketKind::Reliable);
        on_server(&mut sim.server, id, |it, cx| {
            it.twin = Some(cx.spawn(chest(3)))
        });
        sim.run(ms(300));
        assert!(sim.clients[0].get(id).unwrap().twin.is_some());
        assert_eq!(found(&mut sim), []);
        sim.run(wait - ms(300));
        sim.lines[0].release();
        sim.run(SECOND);
        let mut found = found(&mut sim);
        found.retain(|it| it.0 == 0);
        assert_eq!(found, [Found(0, 0, named)]);
    }
}

#[test]
fn a_call_does_not_wait_for_an_interval_to_find_a_change() {
    let mut sim = town(Config::default(), clean());
    let [id, _] = pair(&mut sim);
    for value in 1..=3 {
        sim.server.with_server(|town, _| town.tide = value);
        on_server(&mut sim.server, id, |it, _| it.dust = value);
        sim.run(ms(300));
    }
    assert_eq!(sim.clients[0].get(id).unwrap().dust, 1);
    on_server(&mut sim.server, id, |it, cx| it.sweep(cx));
    sim.run(ms(300));
    assert!(sim.clients[0].drain::<[u32; 2]>().eq([[3, 3]]));
}

#[test]
fn a_call_finds_the_servers_change_to_a_predicted_field() {
    let mut sim = town(Config::default(), clean());
    let hero = give(&mut sim, Hero::default());
    // The second time the call is late, and comes in the same update as the state.
    for (metres, is_late) in [(50, false), (70, true)] {
        if is_late {
            hold(&sim.lines[0], |_| true);
        }
        on_server(&mut sim.server, hero, |it, cx| {
            it.metres = metres;
            it.warped(cx);
        });
        sim.run(ms(300));
        sim.lines[0].release();
        sim.run(ms(300));
        assert_eq!(notes(&mut sim.clients[0]), [format!("at {metres}")]);
    }
}

#[test]
fn a_step_reads_the_newest_values_of_its_entity_though_the_view_has_not_reached_them() {
    let mut sim = Sim::dedicated(Town::default(), Config::default());
    sim.connect(Config::default().link(clean()).interpolation_delay(ms(500)));
    sim.run(SECOND);
    let hero = give(&mut sim, Hero::default());
    on_server(&mut sim.server, hero, |it, _| it.speed = 2);
    sim.run(ms(200));
    assert_eq!(sim.clients[0].get(hero).unwrap().speed, 0);
    assert!(sim.clients[0].get(hero).unwrap().metres > sim.server.get(hero).unwrap().metres);
    sim.run(SECOND);
    assert_eq!(sim.clients[0].get(hero).unwrap().speed, 2);
    assert_eq!(sim.clients[0].stats().unwrap().corrections, 1);
}

#[test]
fn events_wait_a_second_behind_a_call_that_waits_for_a_bulk_message() {
    for (bytes, is_in_order) in [(50_000, true), (1_000_000, false)] {
        let mut sim = town(Config::default(), clean().bandwidth(2_000_000));
        let [bell, _] = pair(&mut sim);
        on_server(&mut sim.server, bell, |it, cx| {
            cx.send(To::All, MessageKind::Bulk, vec![0; bytes]).unwrap();
            it.ring(cx, "call".to_owned());
            cx.spawn(chest(9));
        });
        sim.run(ms(200));
        assert_eq!(notes(&mut sim.clients[0]), NONE);
        sim.run(10 * SECOND);
        let mut expected = [
            format!("Bulk {bytes}"),
            "call".to_owned(),
            "spawn 9".to_owned(),
        ];
        expected.rotate_right(usize::from(!is_in_order));
        assert_eq!(notes(&mut sim.clients[0]), expected);
    }
}

#[test]
fn a_call_on_a_hidden_entity_does_not_show_in_the_interval_of_the_games_field() {
    let mut sim = town(Config::default(), clean());
    let ([id, _], peer) = (pair(&mut sim), sim.peer(0));
    for value in 1..=2 {
        sim.server.with_server(|town, cx| {
            cx.set_relevance(peer, id, tickwire::Relevance::Withheld);
            town.tide = value;
        });
        sim.run(ms(300));
    }
    on_server(&mut sim.server, id, |it, cx| it.sweep(cx));
    sim.run(ms(300));
    assert_eq!(sim.clients[0].game().unwrap().tide, 1);
}

#[test]
fn each_change_of_owner_in_one_handler_has_its_place_among_the_calls() {
    // The owners of a new entity in turn, by their clients. The second is there to take it away.
    for owners in [[2, 0, 2], [0, 2, 0], [2, 1, 0], [0, 1, 2], [1, 0, 1]] {
        let mut sim = town(Config::default(), clean());
        sim.join(clean());
        let peers = [Some(sim.peer(0)), Some(sim.peer(1)), None];
        let old = spawn(&mut sim.server, Pawn::default());
        sim.run(SECOND);
        for is_new in [false, true] {
            let id = sim.server.with_server(|_, cx| {
                let id = if is_new {
                    cx.spawn(Pawn::default())
                } else {
                    old
                };
                for owner in owners {
                    cx.with(id, |it, cx| it.greet(cx)).unwrap();
                    match peers[owner] {
                        Some(peer) => assert!(cx.give_ownership(id, peer)),
                        None => cx.take_ownership(id),
                    }
                }
                cx.with(id, |it, _| it.ammo = 7).unwrap();
                id
            });
            sim.run(SECOND);
            for (number, client) in sim.clients.iter_mut().enumerate() {
                let (mut expected, mut is_mine) = (Vec::new(), false);
                for owner in owners {
                    expected.push(if is_mine { "mine" } else { "not mine" });
                    if std::mem::replace(&mut is_mine, owner == number) != is_mine {
                        expected.push(if is_mine { "gain" } else { "lose" });
                    }
                }
                assert_eq!(notes(client), expected, "{owners:?}");
                assert_eq!(
                    client.get(id.unwrap()).unwrap().ammo,
                    if is_mine { 7 } else { 0 }
                );
            }
        }
    }
}

#[test]
fn a_call_and_a_spawn_hook_cut_short_the_intervals_of_what_they_read_while_interest_is_in_use() {
    let mut sim = town(Config::default(), clean());
    let ([seen, hidden], peer) = (pair(&mut sim), sim.peer(0));
    on_server(&mut sim.server, hidden, |_, cx| {
        cx.set_relevance(peer, hidden, tickwire::Relevance::Withheld)
    });
    for value in 1..=3 {
        sim.server.with_server(|town, _| town.tide = value);
        on_server(&mut sim.server, seen, |it, cx| it.sweep(cx));
        sim.run(ms(300));
        assert_eq!(sim.clients[0].drain::<[u32; 2]>().last().unwrap()[1], value);

        on_server(&mut sim.server, seen, |it, _| it.dust = value);
        spawn(
            &mut sim.server,
            Chest {
                twin: Some(seen),
                ..chest(0)
            },
        );
        sim.run(ms(300));
        assert_eq!(
            sim.clients[0].drain::<Option<u32>>().last(),
            Some(Some(value))
        );
    }
}

#[test]
fn a_parent_and_its_child_can_be_given_away_in_the_handler_that_spawns_them() {
    let mut sim = town(Config::default(), clean());
    let peer = sim.peer(0);
    sim.server.with_server(|_, cx| {
        let pawn = cx.spawn(Pawn::default());
        cx.spawn_child(pawn, chest(1));
        cx.give_ownership(pawn, peer);
    });
    sim.run(SECOND);
    assert_eq!(notes(&mut sim.clients[0]), ["spawn 1", "gain", "gain 1"]);
}

#[test]
fn a_change_hook_cuts_short_the_intervals_of_what_it_reads_and_no_others() {
    for mut sim in conditions() {
        let [a, b, bystander] = [0; 3].map(|coins| spawn(&mut sim.server, chest(coins)));
        sim.run(3 * SECOND);
        for value in [1, 2] {
            sim.server.with_server(|town, cx| {
                town.tide = value;
                for id in [a, b, bystander] {
                    cx.with(id, |it, _| it.dust = value).unwrap();
                }
                cx.with(a, |it, _| it.twin = (value == 2).then_some(b))
                    .unwrap();
            });
            sim.run(ms(100));
        }
        sim.run(2 * SECOND);
        assert!(sim.clients[0].drain::<[u32; 3]>().eq([[2; 3]]));
        assert!(sim.clients[0].get(bystander).unwrap().dust < 2);
    }
}

#[test]
fn a_call_just_before_its_owner_loses_the_entity_finds_their_fields_and_none_of_the_next_owners() {
    for count in [Pawn::count, Pawn::count_aside] {
        let mut sim = town(Config::default(), clean());
        sim.join(clean());
        let (pawn, heir) = (give(&mut sim, Pawn::default()), sim.peer(1));
        notes(&mut sim.clients[0]);
        on_server(&mut sim.server, pawn, |it, cx| {
            (it.ammo, it.x) = (7, 2.0);
            count(it, cx);
            cx.give_ownership(pawn, heir);
            it.ammo = 99;
        });
        sim.run(SECOND);
        assert_eq!(notes(&mut sim.clients[0]), ["ammo 7 at 2", "lose"]);
        assert_eq!(sim.clients[0].get(pawn).unwrap().ammo, 0);
        assert_eq!(sim.clients[1].get(pawn).unwrap().ammo, 99);
    }
}
