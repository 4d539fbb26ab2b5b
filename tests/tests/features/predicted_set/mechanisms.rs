//! Joints, and bodies among riders and platforms, on a client.

use tickwire::{Predict, Transform, glam::vec3, prelude::*, testing::Sim};
use tickwire_tests::{SECOND, on_server, spawn, spawn_for};

use super::yard::*;

/// A ball that every client predicts, which swings from a barge that stands still.
fn pendulum(sim: &mut Sim<Yard>) -> (Id<Ball>, Id<Barge>) {
    let hook = spawn(&mut sim.server, Barge::default());
    sim.run(SECOND);
    let ball = Ball {
        hook: Some(hook),
        throw: Vec3::X * 30.0,
        ..Ball::at(vec3(0.0, 0.8, 0.0))
    };
    let ball = spawn(&mut sim.server, ball);
    sim.server
        .with_server(|_, cx| cx.predict(ball, Predict::Always));
    (ball, hook)
}

#[test]
fn a_joint_holds_a_predicted_body() {
    let (mut sim, _) = yard([Vec3::Z * 50.0], 0.0);
    let (ball, _) = pendulum(&mut sim);
    sim.run(SECOND);
    sim.server
        .with_server(|_, cx| cx.set_velocity(ball, Vec3::X * 30.0));
    for _ in 0..120 {
        sim.step();
        let place = sim.clients[0].predicted(ball).unwrap().body.position;
        assert!(place.length() < 3.3, "{place}");
    }
}

#[test]
fn a_body_that_is_joined_to_something_hidden_is_not_predicted() {
    let (mut sim, _) = yard([Vec3::Z * 50.0], 0.0);
    let ((ball, hook), peer) = (pendulum(&mut sim), sim.peer(0));
    sim.run(SECOND);
    assert!(sim.clients[0].predicted(ball).is_some());
    sim.server.with_server(|_, cx| {
        cx.set_interest(Interest::new());
        cx.set_relevance(peer, hook, Relevance::Withheld);
        cx.set_gravity(Vec3::Y * 9.0);
    });
    sim.run(4 * SECOND);
    assert!(sim.clients[0].predicted(ball).is_none());
}

#[test]
fn a_body_stays_on_a_deck_that_only_the_server_moves() {
    let (mut sim, _) = yard([Vec3::Z * 50.0], 0.0);
    let barge = spawn(&mut sim.server, Barge::default());
    let ball = spawn(&mut sim.server, Ball::at(vec3(0.0, 0.8, 0.0)));
    sim.server
        .with_server(|_, cx| cx.predict(ball, Predict::Always));
    sim.run(SECOND);
    on_server(&mut sim.server, barge, |it, _| {
        (it.is_on, it.time) = (true, 0.0)
    });
    sim.run(SECOND * 3 / 4);
    let net = &sim.clients[0];
    let height = net.get(ball).unwrap().body.position.y - net.get(barge).unwrap().body.position.y;
    assert!(
        net.predicted(ball).is_none() && (height - 0.7).abs() < 0.05,
        "{height}"
    );
}

/// The second player sits in a cart that the first drives.
fn passenger() -> (Sim<Yard>, [Id<Walker>; 2]) {
    let (mut sim, walkers) = yard([Vec3::Z * 50.0, Vec3::Z * 9.0], 0.0);
    let (peer, body) = (sim.peer(0), Transform::at(Vec3::Y * 0.25));
    let cart = spawn_for(&mut sim.server, peer, Cart { body });
    on_server(&mut sim.server, walkers[1], |it, _| it.seat = Some(cart));
    sim.run(SECOND);
    (sim, walkers)
}

#[test]
fn a_body_hits_a_passenger() {
    let (mut sim, [_, rider]) = passenger();
    let throw = Vec3::X * 20.0;
    spawn(
        &mut sim.server,
        Ball {
            throw,
            ..Ball::at(vec3(-3.0, 2.0, SEAT.z))
        },
    );
    sim.run(SECOND);
    assert!(
        sim.server
            .drain::<Touch>()
            .any(|it| it.0 == Some(rider.into()))
    );
}

#[test]
fn a_rewind_has_a_passenger_where_the_driver_drew_them() {
    let (mut sim, [driver, rider]) = passenger();
    walk(&mut sim, 0, 6.0, 0.0);
    sim.run(4 * SECOND);
    let at = sim.clients[0].get(rider).unwrap().position;
    sim.clients[0]
        .with(driver, |it, cx| it.aim(cx, at))
        .unwrap();
    sim.run(SECOND);
    assert_eq!(
        Vec::from_iter(sim.server.drain::<Option<AnyId>>()),
        [Some(rider.into())]
    );
}

#[test]
fn a_move_that_is_only_tried_pushes_nothing() {
    let (mut sim, _) = yard([Vec3::ZERO], 0.0);
    let id = ball(&mut sim, 2.0, 0.0);
    sim.clients[0].set_input(Controls {
        walk: Vec2::ZERO,
        probe: Vec3::X * 3.0,
    });
    sim.run(SECOND);
    assert_eq!(sim.server.get(id).unwrap().body.position.x, 2.0);
}

#[test]
fn nothing_is_replayed_while_a_rolling_ball_is_foreseen() {
    let (mut sim, _) = yard([Vec3::Z * 50.0], 0.0);
    let id = spawn(
        &mut sim.server,
        Ball {
            throw: Vec3::X * 5.0,
            ..Ball::at(Vec3::Y * 0.5)
        },
    );
    sim.server
        .with_server(|_, cx| cx.predict(id, Predict::Always));
    sim.run(2 * SECOND);
    REPLAYS.set(0);
    sim.run(3 * SECOND);
    assert_eq!(REPLAYS.get(), 0);
    sim.server.with_server(|_, cx| cx.set_velocity(id, Vec3::Z));
    sim.run(SECOND);
    assert!(REPLAYS.get() > 0);
}
