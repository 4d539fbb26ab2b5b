//! A rider stays where it stands or sits, on every screen.

use tickwire::{Transform, glam::vec3, prelude::*, testing::Sim};
use tickwire_tests::{NONE, SECOND, ms, on_server, spawn, spawn_for};

use super::yard::*;

/// The furthest that each rider is from its place on a carrier, on the server or on any screen, in 5 s.
fn worst_slip(sim: &mut Sim<Yard>, carrier: AnyId, riders: &[Id<Walker>]) -> f32 {
    let place = |net: &Session<Yard>, rider| {
        let frame = net.part::<Transform>(carrier).unwrap();
        frame.rotation.inverse() * (net.get::<Walker>(rider).unwrap().position - frame.position)
    };
    let places = Vec::from_iter(riders.iter().map(|&it| (it, place(&sim.server, it))));
    let (mut worst, start) = (0.0_f32, *sim.server.part::<Transform>(carrier).unwrap());
    for _ in 0..300 {
        sim.step();
        for net in sim.clients.iter().chain([&sim.server]) {
            worst = places.iter().fold(worst, |worst, it| {
                worst.max(place(net, it.0).distance(it.1))
            });
        }
    }
    assert_ne!(*sim.server.part::<Transform>(carrier).unwrap(), start);
    worst
}

/// Two stand on a deck at the origin, one beside it, and one far away.
const CROWD: [Vec3; 4] = [
    vec3(1.0, 0.2, 1.5),
    vec3(-2.0, 0.2, 0.0),
    vec3(0.0, 0.0, 6.0),
    vec3(0.0, 0.0, 80.0),
];

fn board(sim: &mut Sim<Yard>, walkers: &[Id<Walker>]) {
    for &id in walkers {
        on_server(&mut sim.server, id, |it, _| it.position.y = 0.25);
    }
    sim.run(SECOND);
}

#[test]
fn players_stay_put_on_a_deck_that_a_step_moves_lifts_and_turns() {
    for loss in [0.0, 0.1] {
        let (mut sim, walkers) = yard(CROWD, loss);
        let lift = spawn(&mut sim.server, Lift::default());
        board(&mut sim, &walkers[..2]);
        on_server(&mut sim.server, lift, |it, _| it.is_on = true);
        sim.run(SECOND);
        let before = corrections(&sim, 0).len();
        let slip = worst_slip(&mut sim, lift.into(), &walkers[..2]);
        assert!(slip < 0.02, "{slip} with a loss of {loss}");
        assert_eq!(corrections(&sim, 0)[before..], NONE);
    }
}

#[test]
fn players_stay_put_on_a_deck_that_only_the_server_can_move() {
    let (mut sim, walkers) = yard(CROWD, 0.02);
    let barge = spawn(&mut sim.server, Barge::default());
    board(&mut sim, &walkers[..2]);
    on_server(&mut sim.server, barge, |it, _| it.is_on = true);
    sim.run(SECOND);
    let slip = worst_slip(&mut sim, barge.into(), &walkers[..2]);
    assert!(slip < 0.02, "{slip}");
}

#[test]
fn a_rider_whose_owner_does_not_predict_its_position_stays_put_on_their_screen() {
    let (mut sim, walkers) = yard([CROWD[0]], 0.0);
    let (lift, peer) = (spawn(&mut sim.server, Lift::default()), sim.peer(0));
    let pet = spawn_for(&mut sim.server, peer, Pet::default());
    on_server(&mut sim.server, pet, |it, _| {
        it.position = vec3(-2.0, 0.3, 1.0)
    });
    board(&mut sim, &walkers);
    on_server(&mut sim.server, lift, |it, _| it.is_on = true);
    sim.run(SECOND);
    for _ in 0..200 {
        sim.step();
        let (deck, pet) = (
            sim.clients[0].get(lift).unwrap().body,
            sim.clients[0].get(pet).unwrap(),
        );
        let place = deck.rotation.inverse() * (pet.position - deck.position);
        assert!(place.distance(vec3(-2.0, 0.2, 1.0)) < 0.03, "{place}");
    }
}

#[test]
fn a_player_walks_on_to_a_moving_deck_and_off_it_with_no_correction_or_jump() {
    let (mut sim, [me]) = yard([vec3(0.0, 0.0, 8.0)], 0.0);
    // It comes down to the ground as the player reaches it.
    spawn(
        &mut sim.server,
        Lift {
            time: -2.0,
            is_on: true,
            ..Lift::default()
        },
    );
    sim.run(SECOND);
    walk(&mut sim, 0, 0.0, -5.0);
    let (mut last, mut highest) = (sim.clients[0].get(me).unwrap().position, 0.0_f32);
    for _ in 0..240 {
        sim.step();
        let position = sim.clients[0].get(me).unwrap().position;
        assert!(position.distance(std::mem::replace(&mut last, position)) < 0.3);
        highest = highest.max(position.y);
    }
    assert!(
        highest > 0.5 && last.y < 0.02 && last.z < -6.0,
        "{highest} {last}"
    );
    assert_eq!(corrections(&sim, 0), NONE);
}

#[test]
fn a_passenger_stays_in_the_seat_of_another_players_vehicle_and_can_get_off() {
    let (mut sim, [_, passenger, ..]) = yard(
        [
            Vec3::Z * 90.0,
            Vec3::Z * 4.0,
            Vec3::Z * -6.0,
            Vec3::X * 90.0,
        ],
        0.05,
    );
    let (driver, body) = (sim.peer(0), Transform::at(Vec3::Y * 0.25));
    let cart = spawn_for(&mut sim.server, driver, Cart { body });
    on_server(&mut sim.server, passenger, |it, _| it.seat = Some(cart));
    sim.run(SECOND);
    walk(&mut sim, 0, 4.0, 1.0);
    let slip = worst_slip(&mut sim, cart.into(), &[passenger]);
    assert!(slip < 0.02, "{slip}");

    let spot = on_server(&mut sim.server, passenger, |it, _| {
        (it.seat, it.position) = (None, vec3(-40.0, 0.01, 0.0));
        it.position
    });
    sim.run(2 * SECOND);
    assert!(
        sim.clients
            .iter()
            .all(|it| it.get(passenger).unwrap().position.distance(spot) < 0.02)
    );
}

#[test]
fn riders_of_a_deck_that_has_stopped_are_drawn_exactly_where_the_server_has_them() {
    let (mut sim, walkers) = yard(CROWD, 0.0);
    let lift = spawn(&mut sim.server, Lift::default());
    board(&mut sim, &walkers[..2]);
    for is_on in [true, false] {
        on_server(&mut sim.server, lift, |it, _| it.is_on = is_on);
        sim.run(2 * SECOND);
    }
    sim.frame = ms(7);
    for _ in 0..100 {
        sim.step();
        let places = |net: &Session<Yard>| [0, 1].map(|n| net.get(walkers[n]).unwrap().position);
        assert_eq!(places(&sim.clients[0]), places(&sim.server));
    }
}
