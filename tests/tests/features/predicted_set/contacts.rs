//! A client's contact hooks run once for each touch, and hear of the end of all that they heard begin.

use tickwire::{Predict, Transform, glam::vec3, prelude::*, testing::Sim};
use tickwire_tests::{SECOND, notes, on_server, spawn};

use super::yard::*;

/// Whether each thing that the client's balls were told of `other` was a beginning.
fn heard(sim: &mut Sim<Yard>, other: impl Into<AnyId>) -> Vec<bool> {
    let (other, touches) = (Some(other.into()), sim.clients[0].drain::<Touch>());
    touches.filter(|it| it.0 == other).map(|it| it.1).collect()
}

/// A ball at rest inside a sensor, far from the player.
fn ball_in_zone(sim: &mut Sim<Yard>) -> (Id<Ball>, Id<Zone>) {
    let (ball, body) = (ball(sim, 30.0, 0.0), Transform::at(Vec3::X * 30.0));
    let zone = spawn(&mut sim.server, Zone { body });
    sim.run(SECOND);
    (ball, zone)
}

fn mark(sim: &mut Sim<Yard>, id: Id<Ball>, by: Predict) {
    sim.server.with_server(|_, cx| cx.predict(id, by));
    sim.run(2 * SECOND);
}

#[test]
fn a_contact_is_told_once_on_each_side_however_often_it_is_replayed() {
    for is_foreseen in [true, false] {
        let (mut sim, [me]) = yard([Vec3::ZERO], 0.0);
        let [first, _] = [-0.8, 0.4].map(|z| ball(&mut sim, 2.0, z));
        sim.run(2 * SECOND);
        // The faster one hits before the client has heard of the push, so only a replay finds that.
        let speed = if is_foreseen { 0.8 } else { 6.0 };
        sim.server
            .with_server(|_, cx| cx.set_velocity(first, Vec3::Z * speed));
        for _ in 0..30 {
            on_server(&mut sim.server, me, |it, _| it.position.x -= 0.002);
            sim.step();
        }
        assert!(corrections(&sim, 0).len() > 10);
        let told = [notes(&mut sim.server), notes(&mut sim.clients[0])];
        assert_eq!(told, [["clack"; 2]; 2], "{is_foreseen}");
    }
}

#[test]
fn a_sensor_is_entered_as_a_member_joins_and_left_as_it_leaves_but_the_ground_is_no_news() {
    let (mut sim, _) = yard([Vec3::ZERO], 0.0);
    let (ball, zone) = ball_in_zone(&mut sim);
    for _ in 0..2 {
        mark(&mut sim, ball, Predict::Always);
        mark(&mut sim, ball, Predict::OnTouch);
    }
    let all = Vec::from_iter(sim.clients[0].drain::<Touch>().map(|it| (it.0, it.1)));
    assert_eq!(
        all,
        [true, false, true, false].map(|it| (Some(zone.into()), it))
    );
}

#[test]
fn the_ground_is_no_news_for_a_body_that_joins_from_beside_a_member() {
    let (mut sim, _) = yard([Vec3::ZERO], 0.0);
    let balls = [30.0, 32.8].map(|x| ball(&mut sim, x, 0.0));
    sim.server
        .with_server(|_, cx| cx.predict(balls[1], Predict::Never));
    sim.run(SECOND);
    balls
        .into_iter()
        .for_each(|it| mark(&mut sim, it, Predict::Always));
    assert_eq!(sim.clients[0].drain::<Touch>().count(), 0);
}

#[test]
fn a_contact_ends_when_the_other_despawns() {
    let (mut sim, _) = yard([Vec3::ZERO], 0.0);
    let (ball, zone) = ball_in_zone(&mut sim);
    mark(&mut sim, ball, Predict::Always);
    assert_eq!(heard(&mut sim, zone), [true]);
    sim.server.with_server(|_, cx| cx.despawn(zone));
    sim.run(SECOND);
    assert_eq!(heard(&mut sim, zone), [false]);
}

#[test]
fn beginnings_and_ends_come_by_turns_whatever_is_corrected() {
    let (mut sim, _) = yard([Vec3::ZERO], 0.1);
    let (ball, zone) = ball_in_zone(&mut sim);
    mark(&mut sim, ball, Predict::Always);
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..60 {
        let (x, speed) = (30.0 + random.f32() * 3.0, random.f32() * 20.0 - 10.0);
        on_server(&mut sim.server, ball, |it, cx| {
            it.body.position = vec3(x, 0.5, 0.0);
            cx.set_velocity(ball, Vec3::X * speed);
        });
        (0..random.u8(1..20)).for_each(|_| sim.step());
    }
    on_server(&mut sim.server, ball, |it, _| it.body.position.z = 20.0);
    sim.run(SECOND);
    let heard = heard(&mut sim, zone);
    assert!(heard.len() > 10);
    assert!(heard.chunks(2).all(|it| it == [true, false]), "{heard:?}");
}
