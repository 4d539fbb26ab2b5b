//! A client simulates the rigid bodies that its player comes near.

use tickwire::{Predict, Transform, glam::vec3, physics::Collider, prelude::*, testing::Sim};
use tickwire_tests::{NONE, SECOND, ms, on_server, record, spawn, spawn_for};

use super::yard::*;

fn drawn(sim: &Sim<Yard>, id: Id<Ball>) -> Vec3 {
    sim.clients[0].get(id).unwrap().body.position
}

#[test]
fn a_ball_moves_as_it_is_touched_with_no_correction_and_passes_that_on() {
    let (mut sim, [me]) = yard([Vec3::ZERO], 0.0);
    let [first, second] = [8.0, 10.0].map(|x| ball(&mut sim, x, 0.0));
    sim.run(2 * SECOND);
    walk(&mut sim, 0, 5.0, 0.0);
    for _ in 0..150 {
        sim.step();
        let [a, b] = [first, second].map(|it| drawn(&sim, it).x);
        assert!(a - sim.clients[0].get(me).unwrap().position.x > 0.8 && b - a > 0.85);
        if b == 10.0 {
            assert_eq!(corrections(&sim, 0), NONE);
        }
    }
    assert!(drawn(&sim, second).x > 12.0);
}

#[test]
fn only_what_is_near_is_predicted_and_it_stays_for_a_while() {
    let (mut sim, [me]) = yard([Vec3::ZERO], 0.0);
    let [near, far, never] =
        [(2.0, 0.0), (30.0, 0.0), (0.0, 2.0)].map(|(x, z)| ball(&mut sim, x, z));
    sim.server
        .with_server(|_, cx| cx.predict(never, Predict::Never));
    let members =
        |sim: &Sim<Yard>| [near, far, never].map(|it| sim.clients[0].predicted(it).is_some());
    sim.run(SECOND);
    assert_eq!(members(&sim), [true, false, false]);
    on_server(&mut sim.server, me, |it, cx| {
        (it.position.x = 28.0, cx.teleport())
    });
    sim.run(ms(600));
    assert_eq!(members(&sim), [true, true, false]);
    sim.run(SECOND);
    assert_eq!(members(&sim), [false, true, false]);
}

#[test]
fn a_ball_that_rolls_by_crosses_between_the_timelines_without_a_jump() {
    let (mut sim, _) = yard([Vec3::ZERO], 0.05);
    let id = spawn(
        &mut sim.server,
        Ball {
            throw: Vec3::X * 14.0,
            ..Ball::at(vec3(-40.0, 0.5, 2.0))
        },
    );
    sim.run(2 * SECOND);
    let (mut last, mut was_member) = (drawn(&sim, id).x, Vec::new());
    for _ in 0..360 {
        sim.step();
        let x = drawn(&sim, id).x;
        let speed = (x - std::mem::replace(&mut last, x)) / sim.frame.as_secs_f32();
        assert!((-2.0..23.0).contains(&speed), "{speed} at {x}");
        was_member.push(sim.clients[0].predicted(id).is_some());
    }
    was_member.dedup();
    assert_eq!(was_member, [false, true, false]);
}

#[test]
fn a_heavy_ball_pushes_a_player_and_a_light_one_hardly_does() {
    let pushed = [2000.0, 1.0].map(|mass| {
        let (mut sim, [me]) = yard([Vec3::ZERO], 0.0);
        spawn(
            &mut sim.server,
            Ball {
                mass,
                throw: Vec3::X * 8.0,
                ..Ball::at(vec3(-9.0, 0.5, 0.0))
            },
        );
        sim.run(3 * SECOND);
        assert_eq!(corrections(&sim, 0), NONE);
        sim.server.get(me).unwrap().position.x
    });
    assert!(
        pushed[0] > 0.5 && pushed[1] < pushed[0] / 20.0,
        "{pushed:?}"
    );
}

#[test]
fn sleeping_members_cost_no_bits_and_stay_exactly_where_they_are() {
    let bytes = [1, 8].map(|count| {
        let (mut sim, _) = yard([Vec3::ZERO], 0.0);
        let places = (0..count).map(|n| Vec2::from_angle(n as f32 * 0.78) * 2.5);
        let ids = Vec::from_iter(places.map(|it| ball(&mut sim, it.x, it.y)));
        sim.run(3 * SECOND);
        let frames = record(&sim.lines[0], |it| it.bytes.first() == Some(&18));
        sim.run(SECOND);
        for id in ids {
            assert!(sim.clients[0].predicted(id).is_some());
            assert_eq!(drawn(&sim, id), sim.server.get(id).unwrap().body.position);
        }
        frames.take().iter().map(|it| it.bytes.len()).sum::<usize>()
    });
    assert!(bytes[0] == bytes[1] && bytes[0] <= 30 * 6, "{bytes:?}");
}

#[test]
fn a_set_holds_the_nearest_of_more_bodies_than_a_datagram_has_room_for() {
    let (mut sim, _) = yard([Vec3::ZERO], 0.0);
    let ids = Vec::from_iter(
        (0..100).map(|n| ball(&mut sim, 1.2 + 1.1 * (n / 10) as f32, 1.1 * (n % 10) as f32)),
    );
    sim.run(SECOND);
    let is_member = |&id: &Id<Ball>| sim.clients[0].predicted(id).is_some();
    let count = ids.iter().filter(|it| is_member(it)).count();
    assert!(
        is_member(&ids[0]) && !is_member(&ids[99]) && (15..=17).contains(&count),
        "{count}"
    );
}

#[test]
fn a_client_simulates_with_the_servers_gravity_and_layers() {
    let (mut sim, _) = yard([Vec3::ZERO], 0.0);
    sim.server.with_server(|_, cx| {
        cx.set_gravity(Vec3::Y * -1.0);
        cx.set_layers_collide("balls", "balls", false);
    });
    for y in [3.0, 3.5] {
        spawn(&mut sim.server, Ball::at(vec3(2.0, y, 0.0)));
    }
    sim.run(4 * SECOND);
    assert!(
        sim.clients[0]
            .view::<Ball>()
            .all(|(id, it)| it.body.position.y < 0.6 && sim.clients[0].predicted(id).is_some())
    );
    assert_eq!(corrections(&sim, 0), NONE);
}

#[test]
fn a_push_by_the_server_is_one_correction_of_the_bodys_motion() {
    let (mut sim, _) = yard([Vec3::ZERO], 0.0);
    let id = ball(&mut sim, 2.0, 0.0);
    sim.run(2 * SECOND);
    sim.server
        .with_server(|_, cx| cx.apply_impulse(id, Vec3::Y * 3.0));
    sim.run(2 * SECOND);
    let fields = Vec::from_iter(sim.clients[0].corrections().map(|it| &*it.field));
    assert_eq!(fields, ["Ball.(position)"]);
}

#[test]
fn an_owner_drives_a_body_with_forces_at_once_and_is_not_corrected() {
    let (mut sim, _) = yard([Vec3::Z * 50.0], 0.0);
    let (peer, body) = (sim.peer(0), Transform::at(Vec3::Y * 0.25));
    let cart = spawn_for(&mut sim.server, peer, Cart { body });
    sim.run(2 * SECOND);
    walk(&mut sim, 0, 5.0, 1.0);
    assert!(
        sim.run_until(|sim| sim.clients[0].get(cart).unwrap().body.position.x > 0.002) < ms(60)
    );
    sim.run(3 * SECOND);
    assert!(sim.server.get(cart).unwrap().body.position.length() > 2.0);
    assert_eq!(corrections(&sim, 0), NONE);
}

#[test]
fn a_rewind_has_a_member_where_the_player_drew_it() {
    let (mut sim, [me]) = yard([Vec3::ZERO], 0.0);
    let id = spawn(
        &mut sim.server,
        Ball {
            throw: Vec3::X * 14.0,
            ..Ball::at(vec3(5.0, 0.5, 5.0))
        },
    );
    sim.server
        .with_server(|_, cx| cx.predict(id, Predict::Always));
    sim.run(2 * SECOND);
    let at = drawn(&sim, id);
    sim.clients[0]
        .with(me, |it, cx| it.shoot(cx, at, id))
        .unwrap();
    sim.run(SECOND);
    let shots = Vec::from_iter(sim.server.drain::<(bool, f32)>());
    assert!(matches!(shots[..], [(true, gap)] if gap < 0.4), "{shots:?}");
}

#[test]
fn a_rewind_follows_a_member_as_it_glides_into_the_set_and_out() {
    let (mut sim, [me]) = yard([Vec3::ZERO], 0.0);
    let throw = Vec3::X * 20.0;
    let id = spawn(
        &mut sim.server,
        Ball {
            throw,
            ..Ball::at(vec3(5.0, 0.5, 5.0))
        },
    );
    sim.run(2 * SECOND);
    for by in [Predict::Always, Predict::OnTouch] {
        sim.server.with_server(|_, cx| cx.predict(id, by));
        for _ in 0..120 {
            let at = drawn(&sim, id);
            sim.clients[0]
                .with(me, |it, cx| it.shoot(cx, at, id))
                .unwrap();
            sim.step();
        }
    }
    sim.run(SECOND);
    let shots = Vec::from_iter(sim.server.drain::<(bool, f32)>());
    assert_eq!(shots.len(), 240);
    assert!(shots.iter().all(|it| it.0 && it.1 < 0.5), "{shots:?}");
}

#[test]
fn a_player_does_not_walk_into_a_light_ball_that_is_held_against_a_wall() {
    let (mut sim, [me]) = yard([Vec3::ZERO], 0.0);
    let wall = Collider::cuboid(vec3(1.0, 4.0, 1.0)).offset(Vec3::X * 3.5);
    let sides =
        [-1.0, 1.0].map(|z| Collider::cuboid(vec3(4.0, 4.0, 1.0)).offset(vec3(3.0, 0.0, z * 1.01)));
    sim.server.with_server(|_, cx| {
        sides
            .into_iter()
            .chain([wall])
            .for_each(|it| _ = cx.add_static(it))
    });
    let id = ball(&mut sim, 2.0, 0.0);
    walk(&mut sim, 0, 5.0, 0.0);
    sim.run(3 * SECOND);
    let (player, ball) = (sim.server.get(me).unwrap(), sim.server.get(id).unwrap());
    let gap = ball.body.position.x - player.position.x;
    assert!(
        ball.body.position.x > 2.4 && gap > 0.8,
        "{gap} at {}",
        ball.body.position
    );
}

#[test]
fn a_correction_that_is_fading_does_not_draw_a_ball_inside_the_player() {
    let (mut sim, [me]) = yard([Vec3::ZERO], 0.0);
    let id = ball(&mut sim, 1.5, 0.3);
    sim.run(2 * SECOND);
    // It fades along a line that passes through the player.
    on_server(&mut sim.server, id, |it, _| it.body.position.x = -1.5);
    let places = (0..60).map(|_| {
        sim.step();
        (drawn(&sim, id) - sim.clients[0].get(me).unwrap().position).with_y(0.0)
    });
    let places = Vec::from_iter(places);
    assert!(
        places.iter().any(|it| it.x.abs() < 0.9) && places[59].x == -1.5,
        "{places:?}"
    );
    assert!(places.iter().all(|it| it.length() > 0.85), "{places:?}");
}

#[test]
fn a_gentle_force_wakes_a_sleeping_body_at_once() {
    let (mut sim, _) = yard([Vec3::Z * 50.0], 0.0);
    let (peer, body) = (sim.peer(0), Transform::at(Vec3::Y * 0.25));
    let cart = spawn_for(&mut sim.server, peer, Cart { body });
    sim.run(3 * SECOND);
    assert!(sim.server.with_server(|_, cx| cx.is_asleep(cart)).unwrap());
    walk(&mut sim, 0, 1.0, 0.0);
    let has_moved =
        |sim: &mut Sim<Yard>| sim.clients[0].get(cart).unwrap().body.position.x > 0.0005;
    assert!(sim.run_until(has_moved) < ms(70));
}

#[test]
fn a_body_that_rests_on_something_hidden_is_not_predicted() {
    let (mut sim, _) = yard([Vec3::X * -4.0], 0.0);
    let (deck, peer) = (spawn(&mut sim.server, Barge::default()), sim.peer(0));
    sim.server.with_server(|_, cx| {
        cx.set_interest(Interest::new());
        cx.set_relevance(peer, deck, Relevance::Withheld);
    });
    let id = spawn(&mut sim.server, Ball::at(vec3(-2.5, 0.7, 0.0)));
    sim.run(2 * SECOND);
    assert!(sim.clients[0].predicted(id).is_none() && (drawn(&sim, id).y - 0.7).abs() < 0.01);
    sim.server
        .with_server(|_, cx| cx.set_relevance(peer, deck, Relevance::ByRules));
    sim.run(SECOND);
    assert!(sim.clients[0].predicted(id).is_some());
}

#[test]
fn a_body_at_rest_is_drawn_exactly_where_the_server_has_it() {
    let (mut sim, _) = yard([Vec3::ZERO], 0.0);
    let body = Transform {
        position: vec3(1.377, 0.5, 0.713),
        rotation: Quat::from_scaled_axis(vec3(0.3, 1.1, -0.7)),
    };
    let id = spawn(
        &mut sim.server,
        Ball {
            body,
            ..Ball::at(Vec3::ZERO)
        },
    );
    sim.run(3 * SECOND);
    sim.frame = ms(7);
    for _ in 0..100 {
        sim.step();
        assert!(sim.clients[0].predicted(id).is_some());
        assert_eq!(
            sim.clients[0].get(id).unwrap().body,
            sim.server.get(id).unwrap().body
        );
    }
}
