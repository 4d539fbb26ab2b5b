//! A client is told of the entities and fields that the rules allow, and of nothing else.

mod edge;
mod late;
mod rewind;
mod secrets;
mod tombstones;

use std::collections::BTreeSet;

use tickwire::{
    Viewpoint,
    prelude::*,
    testing::{Direction, PacketKind, Sim},
};
use tickwire_tests::{NONE, SECOND, ms, notes, on_server, record, spawn, spawn_for};

const RADIUS: f32 = 20.0;

#[net_game(schema = "interest.toml")]
struct Moor;

#[net_entity]
#[derive(Default)]
struct Scout {
    #[replicated(position, interpolate)]
    position: Vec3,
    #[replicated]
    team: u8,
    #[replicated(visible_if = is_team_mate, on_change = plan_changed)]
    plan: String,
    #[replicated(visible_if = is_team_mate)]
    ammo: u16,
    #[replicated(to = Owner)]
    pin_code: u32,
}

#[net_entity]
impl Scout {
    fn is_team_mate(&self, world: &World, peer: PeerId) -> bool {
        let mut theirs = world.owned_by::<Self>(peer).filter_map(|id| world.get(id));
        theirs.any(|scout| scout.team == self.team)
    }

    fn plan_changed(&mut self, cx: &mut ClientCx<Self>, old: &str, new: &str) {
        cx.emit(format!("plan {old:?} to {new:?}"));
    }
}

#[net_entity]
#[derive(Default)]
struct Rock {
    #[replicated(position, interpolate)]
    position: Vec3,
    /// The server keeps these two equal.
    #[replicated]
    age: u32,
    #[replicated]
    rings: Vec<u32>,
}

#[net_entity]
impl Rock {
    #[on(spawn)]
    fn appeared(&mut self, cx: &mut ClientCx<Self>) {
        cx.emit(Sighting::Enter(self.age, self.rings.clone()));
    }

    #[on(despawn)]
    fn vanished(&mut self, cx: &mut ClientCx<Self>) {
        cx.emit(if cx.is_unseen() {
            Sighting::Leave
        } else {
            Sighting::Despawn
        });
    }

    #[rpc(to = Observers)]
    fn crack(&mut self, cx: &mut ClientCx<Self>) {
        cx.emit("crack".to_owned());
    }

    #[rpc(to = Peers, channel = Unreliable)]
    fn whisper(&mut self, cx: &mut ClientCx<Self>) {
        cx.emit("whisper".to_owned());
    }
}

#[derive(Debug, PartialEq)]
enum Sighting {
    Enter(u32, Vec<u32>),
    Leave,
    Despawn,
}

#[net_entity(always_relevant)]
#[derive(Default)]
struct Beacon {
    #[replicated(position)]
    position: Vec3,
}

#[net_entity(visible_if = haunts)]
struct Ghost {
    #[replicated(position)]
    position: Vec3,
    #[server_only]
    victim: Option<PeerId>,
}

#[net_entity]
impl Ghost {
    fn haunts(&self, _: &World, peer: PeerId) -> bool {
        self.victim == Some(peer)
    }
}

#[net_entity]
#[derive(Default)]
struct Note {
    #[replicated]
    text: String,
}

fn east(x: f32) -> Vec3 {
    Vec3::X * x
}

fn rock(position: Vec3) -> Rock {
    Rock {
        position,
        ..Rock::default()
    }
}

/// Clients that each own a scout at the origin, on teams of their own.
fn moor(clients: usize, link: Link, interest: Interest) -> (Sim<Moor>, Vec<Id<Scout>>) {
    let mut sim = Sim::new(Moor, clients, link);
    sim.server.with_server(|_, cx| cx.set_interest(interest));
    let scouts = (0..clients).map(|n| {
        let (peer, team) = (sim.peer(n), n as u8);
        spawn_for(
            &mut sim.server,
            peer,
            Scout {
                team,
                ..Scout::default()
            },
        )
    });
    let scouts = scouts.collect();
    settle(&mut sim);
    (sim, scouts)
}

fn within_radius(clients: usize) -> (Sim<Moor>, Vec<Id<Scout>>) {
    moor(clients, Link::perfect(), Interest::new().radius(RADIUS))
}

fn settle(sim: &mut Sim<Moor>) {
    sim.run(ms(300));
    sim.converge();
}

fn has(sim: &Sim<Moor>, client: usize, id: impl Into<AnyId>) -> bool {
    sim.clients[client].world().contains(id)
}

fn set_relevance(sim: &mut Sim<Moor>, id: impl Into<AnyId>, relevance: Relevance) {
    let peer = sim.peer(0);
    sim.server
        .with_server(|_, cx| cx.set_relevance(peer, id, relevance));
}

/// Runs one send, and says whether the first client is then being told of the entity.
fn is_told_after_a_send(sim: &mut Sim<Moor>, id: Id<Rock>) -> bool {
    sim.step();
    sim.step();
    sim.server.world().is_relevant_to(id, sim.peer(0))
}

/// A wall along Z = 5.
fn behind_no_wall(_: &World, line: tickwire::Sightline) -> bool {
    (line.from.z < 5.0) == (line.to.z < 5.0)
}

#[test]
fn a_client_has_exactly_what_is_within_the_radius_as_things_move() {
    let (mut sim, scouts) = moor(3, Link::bad(), Interest::new().radius(RADIUS));
    let mut held = vec![BTreeSet::new(); 3];
    let mut state = 1_u64;
    let mut point = move || {
        Vec3::from_array([(); 3].map(|()| {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            (state >> 40) as f32 / (1 << 24) as f32 * 100.0 - 50.0
        }))
    };
    let rocks: Vec<_> = (0..1000)
        .map(|_| spawn(&mut sim.server, rock(point())))
        .collect();
    for round in 0..10 {
        for &id in &scouts {
            on_server(&mut sim.server, id, |scout, _| scout.position = point());
        }
        for &id in rocks.iter().skip(round % 3).step_by(3) {
            on_server(&mut sim.server, id, |rock, _| rock.position = point());
        }
        settle(&mut sim);
        for ((client, &scout), held) in sim.clients.iter().zip(&scouts).zip(&mut held) {
            let from = sim.server.get(scout).unwrap().position;
            let near = sim.server.view::<Rock>().filter(|(id, it)| {
                let reach = if held.contains(id) { 1.1 } else { 1.0 } * RADIUS;
                it.position.distance(from) <= reach
            });
            let near: BTreeSet<_> = near.map(|(id, _)| id).collect();
            assert!(!near.is_empty() && near.len() < 100);
            assert_eq!(BTreeSet::from_iter(client.world().ids::<Rock>()), near);
            *held = near;
        }
    }
}

#[test]
fn the_radius_includes_its_edge_and_can_be_changed() {
    let (mut sim, _) = within_radius(1);
    let [on, past] = [-RADIUS, RADIUS + 0.01].map(|x| spawn(&mut sim.server, rock(east(x))));
    let nowhere = spawn(&mut sim.server, rock(Vec3::NAN));
    settle(&mut sim);
    assert_eq!(
        [on, past, nowhere].map(|id| has(&sim, 0, id)),
        [true, false, false]
    );
    for (interest, expected) in [
        (Interest::new().radius(0.0), [false, false]),
        (Interest::new().radius(f32::INFINITY), [true, true]),
        (Interest::new().radius(f32::NAN), [false, false]),
        (Interest::new(), [true, true]),
    ] {
        sim.server.with_server(|_, cx| cx.set_interest(interest));
        settle(&mut sim);
        assert_eq!([on, past].map(|id| has(&sim, 0, id)), expected);
    }
}

#[test]
fn a_viewpoint_is_an_own_entity_another_entity_or_a_point_and_stays_when_that_is_gone() {
    let (mut sim, scouts) = within_radius(1);
    let [near, far] = [0.0, 100.0].map(|x| spawn(&mut sim.server, rock(east(x))));
    let guide = spawn(&mut sim.server, rock(east(110.0)));
    let peer = sim.peer(0);
    for (viewpoint, expected) in [
        (Viewpoint::Entity(guide.into()), [false, true]),
        (Viewpoint::Point(east(50.0)), [false, false]),
        (Viewpoint::Own, [true, false]),
    ] {
        sim.server
            .with_server(|_, cx| cx.set_viewpoint(peer, viewpoint));
        settle(&mut sim);
        assert_eq!([near, far].map(|id| has(&sim, 0, id)), expected);
        assert!(has(&sim, 0, scouts[0]));
    }
    sim.server.with_server(|_, cx| cx.despawn(scouts[0]));
    settle(&mut sim);
    assert_eq!([near, far].map(|id| has(&sim, 0, id)), [true, false]);
}

#[test]
fn a_peer_with_no_viewpoint_sees_only_what_has_no_position_or_is_always_relevant() {
    let (mut sim, _) = within_radius(0);
    let stone = spawn(&mut sim.server, rock(Vec3::ZERO));
    let (note, beacon) = (
        spawn(&mut sim.server, Note::default()),
        spawn(&mut sim.server, Beacon::default()),
    );
    sim.join(Link::perfect());
    assert!(!has(&sim, 0, stone) && has(&sim, 0, note) && has(&sim, 0, beacon));
}

#[test]
fn an_override_pins_or_withholds_for_one_peer_until_it_is_taken_back() {
    let (mut sim, _) = within_radius(2);
    let [near, far] = [1.0, 100.0].map(|x| spawn(&mut sim.server, rock(east(x))));
    set_relevance(&mut sim, near, Relevance::Withheld);
    set_relevance(&mut sim, far, Relevance::Pinned);
    settle(&mut sim);
    assert_eq!([near, far].map(|id| has(&sim, 0, id)), [false, true]);
    assert_eq!([near, far].map(|id| has(&sim, 1, id)), [true, false]);
    assert_eq!(sim.clients[0].drain::<Sighting>().count(), 1);

    set_relevance(&mut sim, near, Relevance::ByRules);
    set_relevance(&mut sim, far, Relevance::ByRules);
    settle(&mut sim);
    assert_eq!([near, far].map(|id| has(&sim, 0, id)), [true, false]);
}

#[test]
fn own_and_always_relevant_entities_cannot_be_hidden() {
    let (mut sim, _) = moor(
        1,
        Link::perfect(),
        Interest::new().radius(1.0).sight_test(|_, _| false),
    );
    let (peer, position) = (sim.peer(0), east(500.0));
    let own = spawn_for(&mut sim.server, peer, rock(position));
    let ghost = spawn_for(
        &mut sim.server,
        peer,
        Ghost {
            position,
            victim: None,
        },
    );
    let beacon = spawn(&mut sim.server, Beacon { position });
    let all: [AnyId; 3] = [own.into(), ghost.into(), beacon.into()];
    all.into_iter()
        .for_each(|id| set_relevance(&mut sim, id, Relevance::Withheld));
    settle(&mut sim);
    assert_eq!(all.map(|id| has(&sim, 0, id)), [true; 3]);

    sim.server.with_server(|_, cx| cx.take_ownership(own));
    settle(&mut sim);
    assert!(!has(&sim, 0, own));
    sim.server.with_server(|_, cx| cx.give_ownership(own, peer));
    settle(&mut sim);
    assert!(sim.clients[0].role(own).contains(Role::Owner));
}

#[test]
fn only_losing_sight_is_damped_and_regaining_it_is_immediate() {
    let (mut sim, _) = moor(
        1,
        Link::perfect(),
        Interest::new().radius(RADIUS).sight_test(behind_no_wall),
    );
    let id = spawn(&mut sim.server, rock(Vec3::ZERO));
    let mut told_after = |position: Vec3, sends: usize| -> Vec<bool> {
        on_server(&mut sim.server, id, |rock, _| rock.position = position);
        (0..sends)
            .map(|_| is_told_after_a_send(&mut sim, id))
            .collect()
    };
    let (seen, hidden, far) = (Vec3::ZERO, Vec3::Z * 10.0, east(30.0));
    assert_eq!(told_after(seen, 1), [true]);
    assert_eq!(told_after(hidden, 2), [true, true]);
    assert_eq!(told_after(seen, 1), [true]);
    assert_eq!(told_after(hidden, 5), [true, true, true, false, false]);
    assert_eq!(told_after(seen, 1), [true]);
    assert_eq!(told_after(far, 1), [false]);
    // Coming into range behind the wall shows nothing.
    assert_eq!(told_after(hidden, 2), [false, false]);
    assert_eq!(told_after(seen, 1), [true]);
    set_relevance(&mut sim, id, Relevance::Withheld);
    assert!(!is_told_after_a_send(&mut sim, id));
}

#[test]
fn an_entity_behind_a_wall_goes_as_soon_as_it_is_neither_pinned_nor_owned() {
    let (mut sim, _) = moor(
        1,
        Link::perfect(),
        Interest::new().sight_test(behind_no_wall),
    );
    let (id, peer) = (spawn(&mut sim.server, rock(Vec3::Z * 10.0)), sim.peer(0));
    for relevance in [Relevance::Pinned, Relevance::ByRules] {
        set_relevance(&mut sim, id, relevance);
        assert_eq!(
            is_told_after_a_send(&mut sim, id),
            relevance == Relevance::Pinned
        );
    }
    sim.server.with_server(|_, cx| cx.give_ownership(id, peer));
    assert!(is_told_after_a_send(&mut sim, id));
    sim.server.with_server(|_, cx| cx.take_ownership(id));
    assert!(!is_told_after_a_send(&mut sim, id));
}

#[test]
fn damping_and_the_height_of_the_eyes_are_the_games_to_set() {
    let over_a_low_wall =
        |_: &World, line: tickwire::Sightline| line.from.y > 1.0 && line.to.y > 1.0;
    let interest = Interest::new()
        .sight_test(over_a_low_wall)
        .sight_damping(0)
        .eye_offset(Vec3::Y * 1.5);
    let (mut sim, _) = moor(1, Link::perfect(), interest);
    let id = spawn(&mut sim.server, rock(east(3.0)));
    assert!(is_told_after_a_send(&mut sim, id));
    on_server(&mut sim.server, id, |rock, _| rock.position.y = -1.0);
    assert!(!is_told_after_a_send(&mut sim, id));
}

#[test]
fn statistics_count_what_each_rule_withholds_from_each_peer() {
    let (mut sim, _) = moor(
        2,
        Link::perfect(),
        Interest::new().radius(RADIUS).sight_test(behind_no_wall),
    );
    for (count, position) in [(5, east(50.0)), (4, Vec3::Z * 10.0), (7, Vec3::ZERO)] {
        for _ in 0..count {
            spawn(&mut sim.server, rock(position));
        }
    }
    for _ in 0..3 {
        spawn(
            &mut sim.server,
            Ghost {
                position: Vec3::ZERO,
                victim: None,
            },
        );
    }
    let banned = spawn(&mut sim.server, rock(Vec3::ZERO));
    set_relevance(&mut sim, banned, Relevance::Withheld);
    settle(&mut sim);
    let counts = |sim: &Sim<Moor>, client| {
        let it = sim.server.peer_stats(sim.peer(client)).unwrap().withheld;
        [
            it.by_radius,
            it.by_sight,
            it.by_condition,
            it.by_override,
            it.fields,
        ]
    };
    assert_eq!(
        [counts(&sim, 0), counts(&sim, 1)],
        [[5, 4, 3, 1, 2], [5, 4, 3, 0, 2]]
    );
    sim.server.with_server(|_, cx| cx.despawn_all::<Rock>());
    settle(&mut sim);
    assert_eq!(counts(&sim, 0), [0, 0, 3, 0, 2]);
}

#[test]
fn flapping_visibility_alternates_and_each_entry_has_full_current_state() {
    let (mut sim, _) = moor(1, Link::bad(), Interest::new());
    let id = spawn(&mut sim.server, rock(Vec3::ZERO));
    let (mut entries, mut was_told) = (Vec::new(), false);
    for toggle in 0..1000 {
        set_relevance(
            &mut sim,
            id,
            [Relevance::Withheld, Relevance::ByRules][toggle % 2],
        );
        for _ in 0..toggle * 5 % 21 {
            let age = on_server(&mut sim.server, id, |rock, _| {
                rock.age += 1;
                rock.rings = vec![rock.age; 3];
                rock.age
            });
            sim.step();
            let is_told = sim.server.world().is_relevant_to(id, sim.peer(0));
            if is_told && !was_told {
                entries.push(Sighting::Enter(age, vec![age; 3]));
            }
            if was_told && !is_told {
                entries.push(Sighting::Leave);
            }
            was_told = is_told;
            if let Some(rock) = sim.clients[0].get(id) {
                assert_eq!(rock.rings, [rock.age; 3]);
            }
        }
    }
    settle(&mut sim);
    assert!(entries.len() > 800 && was_told);
    assert_eq!(sim.clients[0].drain().collect::<Vec<Sighting>>(), entries);
}
