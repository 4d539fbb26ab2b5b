//! What moves steadily is drawn steadily, and what changed together is drawn together.

use std::time::Duration;

use tickwire::{prelude::*, testing::Sim};
use tickwire_tests::{SECOND, call, lose_first, ms, on_server, spawn};

use super::game::*;

/// With no delay of the riders' own, a longer one than the view's, and a shorter one.
fn viewers() -> [Config; 3] {
    let config = Config::default().link(clean());
    let own = |delay| config.clone().interpolation_delay_for::<Rider>(ms(delay));
    [config.clone(), own(300), own(40)]
}

fn watch(viewer: Config) -> Sim<Town> {
    let mut sim = Sim::dedicated(Town::default(), Config::default());
    sim.connect(viewer);
    sim.run(3 * SECOND);
    sim
}

fn rider(sim: &mut Sim<Town>, pace: f32) -> Id<Rider> {
    let id = spawn(
        &mut sim.server,
        Rider {
            pace,
            ..Rider::default()
        },
    );
    sim.run(2 * SECOND);
    id
}

/// The least and the most that a value moved from one frame to the next.
fn steps(drawn: &[f32]) -> (f32, f32) {
    let steps = drawn.windows(2).map(|pair| pair[1] - pair[0]);
    steps.fold((f32::MAX, f32::MIN), |(least, most), it| {
        (least.min(it), most.max(it))
    })
}

#[track_caller]
fn assert_steady(drawn: &[f32], step: f32, tolerance: f32) {
    let (least, most) = steps(drawn);
    let is_steady = least >= step * (1.0 - tolerance) && most <= step * (1.0 + tolerance);
    assert!(
        is_steady,
        "expected steps of {step}, and got {least} to {most}"
    );
}

fn frames<T>(
    sim: &mut Sim<Town>,
    count: usize,
    mut read: impl FnMut(&mut Sim<Town>) -> T,
) -> Vec<T> {
    let frame = |_| {
        sim.step();
        read(sim)
    };
    (0..count).map(frame).collect()
}

#[test]
fn a_new_parent_and_the_offset_from_it_are_drawn_together() {
    for (viewer, teleports) in viewers()
        .into_iter()
        .flat_map(|it| [(it.clone(), false), (it, true)])
    {
        let mut sim = watch(viewer);
        sim.frame = ms(4);
        let (ball, id) = (
            spawn(&mut sim.server, Ball { x: 500.0 }),
            rider(&mut sim, 0.01),
        );
        for round in 0..8 {
            let (mount, shift) = [(Some(ball), -500.0), (None, 500.0)][round % 2];
            on_server(&mut sim.server, id, |it, cx| {
                (it.mount, it.offset, it.shadow) = (mount, it.offset + shift, it.shadow + shift);
                if teleports {
                    cx.teleport();
                }
            });
            for (base, offset, shadow) in frames(&mut sim, 403, |sim| {
                let rider = sim.clients[0].get(id).unwrap();
                (
                    rider.mount.map_or(0.0, |_| 500.0),
                    rider.offset,
                    rider.shadow,
                )
            }) {
                let places = [base + offset, base + shadow];
                assert!(
                    places.iter().all(|it| (0.0..20.0).contains(it)),
                    "{places:?} in round {round}"
                );
            }
        }
    }
}

#[test]
fn naming_another_entity_while_moving_on_causes_no_jump() {
    let mut sim = town(Config::default(), clean());
    let (ball, id) = (
        spawn(&mut sim.server, Ball::default()),
        rider(&mut sim, 0.5),
    );
    let mut count = 0;
    let drawn = frames(&mut sim, 600, |sim| {
        count += 1;
        on_server(&mut sim.server, id, |it, _| {
            it.mount = (count / 47 % 2 == 1).then_some(ball)
        });
        let rider = sim.clients[0].get(id).unwrap();
        (rider.offset, rider.shadow)
    });
    let (offsets, shadows): (Vec<f32>, Vec<f32>) = drawn.into_iter().unzip();
    assert_steady(&offsets, 0.5, 0.05);
    assert_steady(&shadows, 0.5, 0.05);
}

#[test]
fn a_field_with_an_interval_is_steady_beside_one_that_is_sent_every_time_and_under_loss() {
    let mut sim = town(Config::default(), clean());
    let (id, mut count) = (rider(&mut sim, 0.1), 0);
    let drawn = frames(&mut sim, 900, |sim| {
        count += 1;
        if count % 14 == 0 {
            lose_first(&sim.lines[0], |it| {
                it.kind == tickwire::testing::PacketKind::State
            });
        }
        let rider = sim.clients[0].get(id).unwrap();
        (rider.offset, rider.shadow)
    });
    let (offsets, shadows): (Vec<f32>, Vec<f32>) = drawn.into_iter().unzip();
    assert_steady(&offsets, 0.1, 0.05);
    assert_steady(&shadows, 0.1, 0.1);
    // It is drawn one interval later.
    assert!((offsets[899] - shadows[899] - 3.0).abs() < 0.25);
}

#[test]
fn a_call_finds_its_entity_where_it_was_made_whatever_the_delay_of_its_type() {
    for viewer in viewers().into_iter().take(2) {
        let mut sim = watch(viewer);
        let id = rider(&mut sim, 1.0);
        let made_at = on_server(&mut sim.server, id, |it, cx| {
            it.wave(cx);
            it.offset
        });
        let mut found = Vec::new();
        sim.run_until(|sim| {
            found.extend(sim.clients[0].drain::<[f32; 2]>().flatten());
            !found.is_empty()
        });
        found.push(sim.clients[0].get(id).unwrap().offset);
        assert!(
            found.iter().all(|it| (0.0..=3.0).contains(&(it - made_at))),
            "{found:?}, not {made_at}"
        );
    }
}

#[test]
fn an_entity_is_drawn_to_its_end_with_a_delay_of_its_own_or_a_late_despawn() {
    for (viewer, is_late) in viewers()
        .into_iter()
        .flat_map(|it| [(it.clone(), false), (it, true)])
    {
        let mut sim = watch(viewer);
        sim.frame = ms(2);
        let id = rider(&mut sim, 1.0);
        if is_late {
            lose_first(&sim.lines[0], |it| it.stream == Some(0));
        }
        let end = on_server(&mut sim.server, id, |it, cx| {
            it.offset += 2.0;
            cx.despawn(id);
            (it.offset, it.shadow)
        });
        let mut drawn = Vec::new();
        sim.run_until(|sim| {
            let rider = sim.clients[0].get(id);
            drawn.extend(rider.map(|it| (it.offset, it.shadow)));
            rider.is_none()
        });
        let last = drawn[drawn.len() - 1];
        assert!(
            (end.0 - last.0).abs() < 0.3 && (end.1 - last.1).abs() < 4.0,
            "{last:?}, not {end:?}"
        );
        let (least, most) = steps(&Vec::from_iter(drawn.iter().map(|it| it.0)));
        assert!(least >= 0.0 && most < 0.3, "{least} to {most}");
    }
}

/// The owner moves a ball 6 m a second on frames of these lengths, and does `also` on each.
/// Returns what an onlooker draws on each of its own frames, which are 4 ms apart.
fn rolled(lengths: &[u32], also: fn(&mut Session<Town>, Id<Ball>)) -> Vec<f32> {
    let mut sim = Sim::new(Town::default(), 2, clean());
    let (ball, mut drawn) = (give(&mut sim, Ball::default()), Vec::new());
    let mut lengths = lengths.iter().cycle();
    let (mut length, mut left) = (0, 0);
    for count in 0..7000 {
        let now = sim.network().advance(ms(1));
        sim.server.update_at(now);
        if left == 0 {
            let time = Duration::from_millis(length.into()).as_secs_f32();
            call(&mut sim.clients[0], ball, |it, _| it.x += 6.0 * time);
            also(&mut sim.clients[0], ball);
            sim.clients[0].update_at(now);
            length = *lengths.next().unwrap();
            left = length;
        }
        left -= 1;
        if count % 4 == 0 {
            sim.clients[1].update_at(now);
            drawn.extend((count > 4000).then(|| sim.clients[1].get(ball).unwrap().x));
        }
        sim.network().advance(Duration::ZERO);
    }
    drawn
}

#[test]
fn an_owners_writes_look_steady_at_any_frame_rate() {
    for lengths in [
        &[7][..],
        &[13],
        &[17],
        &[20],
        &[40],
        &[100],
        &[5, 31, 12, 22],
    ] {
        assert_steady(&rolled(lengths, |_, _| ()), 0.024, 0.1);
        assert_steady(
            &rolled(lengths, |client, _| client.set_input(Controls::default())),
            0.024,
            0.1,
        );
        assert_steady(
            &rolled(lengths, |client, id| {
                call(client, id, |it, cx| it.bounce(cx))
            }),
            0.024,
            0.1,
        );
    }
}

#[test]
fn an_owners_writes_look_steady_while_it_sends_inputs_and_presses_or_calls() {
    for lengths in [&[7][..], &[20], &[33]] {
        let calling = rolled(lengths, |client, id| {
            call(client, id, |it, cx| it.bounce(cx));
            client.set_input(Controls::default());
        });
        assert_steady(&calling, 0.024, 0.1);
        let pressing = rolled(lengths, |client, _| {
            if client.world().tick().0.is_multiple_of(7) {
                client.set_input(Controls {
                    jump: Button::tapped(),
                    ..Controls::default()
                });
            }
        });
        assert_steady(&pressing, 0.024, 0.1);
    }
}

#[test]
fn a_lone_write_reaches_the_server_as_it_was_made() {
    let mut sim = town(Config::default(), clean());
    sim.frame = ms(41);
    let ball = give(&mut sim, Ball::default());
    for x in [7.0, -3.0, 20.0] {
        call(&mut sim.clients[0], ball, |it, _| it.x = x);
        sim.run(SECOND);
        let mut checked: Vec<f32> = sim.server.drain().collect();
        checked.dedup();
        assert_eq!(checked, [x]);
    }
}

#[test]
fn a_ball_that_goes_from_player_to_player_never_snaps() {
    for round_trip in [0, 100, 300] {
        let mut sim = Sim::new(
            Town::default(),
            3,
            Link::perfect().round_trip(ms(round_trip)),
        );
        let ball = give(&mut sim, Ball::default());
        let (peers, mut count) = ([sim.peer(0), sim.peer(1)], 0);
        let drawn = frames(&mut sim, 900, |sim| {
            count += 1;
            on_server(&mut sim.server, ball, |_, cx| {
                cx.give_ownership(ball, peers[count / 151 % 2])
            });
            let drawn = [0, 1, 2].map(|index| sim.clients[index].get(ball).unwrap().x);
            for client in sim.clients.iter_mut().filter(|it| it.mine() == Some(ball)) {
                call(client, ball, |it, _| it.x += 0.1);
            }
            drawn
        });
        // The ball waits for its new holder, so the last one sees it ease back to there.
        for index in 0..3 {
            let (least, most) = steps(&Vec::from_iter(drawn.iter().map(|it| it[index])));
            assert!(
                least > -0.15 && most < 0.25,
                "{least} to {most} on {index} at {round_trip} ms"
            );
        }
    }
}

/// Checks that a rider near the origin stays there, while the server mounts and dismounts it in `act`.
#[track_caller]
fn assert_stays(mut act: impl FnMut(&mut Sim<Town>, Id<Rider>, Id<Ball>, usize)) {
    for viewer in viewers() {
        let mut sim = watch(viewer);
        sim.frame = ms(4);
        let ball = spawn(&mut sim.server, Ball { x: 500.0 });
        let id = rider(&mut sim, 0.01);
        for frame in 0..400 {
            act(&mut sim, id, ball, frame);
            sim.step();
            let client = &sim.clients[0];
            let base = |it: &Rider| {
                it.mount
                    .map_or(0.0, |id| client.get(id).expect("its mount").x)
            };
            let place = client.get(id).map_or(0.0, |it| base(it) + it.offset);
            assert!((0.0..5.0).contains(&place), "{place} on frame {frame}");
        }
    }
}

fn mount(sim: &mut Sim<Town>, id: Id<Rider>, mount: Option<Id<Ball>>) {
    on_server(&mut sim.server, id, |it, _| {
        it.mount = mount;
        it.offset += if mount.is_some() { -500.0 } else { 500.0 };
    });
}

#[test]
fn a_rider_that_mounts_for_one_send_is_drawn_in_one_place() {
    assert_stays(|sim, id, ball, frame| match frame {
        0 => mount(sim, id, Some(ball)),
        8 => mount(sim, id, None),
        _ => {}
    });
}

#[test]
fn a_rider_that_mounts_as_it_despawns_is_drawn_in_one_place() {
    assert_stays(|sim, id, ball, frame| {
        if frame == 0 {
            mount(sim, id, Some(ball));
            sim.server.with_server(|_, cx| cx.despawn(id));
        }
    });
}

#[test]
fn a_mount_stays_until_its_rider_is_drawn_off_it() {
    assert_stays(|sim, id, ball, frame| match frame {
        0 => mount(sim, id, Some(ball)),
        200 => {
            mount(sim, id, None);
            sim.server.with_server(|_, cx| cx.despawn(ball));
        }
        _ => {}
    });
}

#[test]
fn a_correction_that_changes_the_parent_is_not_faded() {
    let mut sim = town(Config::default(), clean());
    let ball = spawn(&mut sim.server, Ball { x: 500.0 });
    let id = give(&mut sim, Walker::default());
    on_server(&mut sim.server, id, |it, _| {
        (it.mount, it.offset) = (Some(ball), it.offset - 500.0)
    });
    let places = frames(&mut sim, 60, |sim| {
        let walker = sim.clients[0].get(id).unwrap();
        walker.mount.map_or(0.0, |_| 500.0) + walker.offset
    });
    assert!(
        places.iter().all(|it| (0.0..1.0).contains(it)),
        "{places:?}"
    );
    assert_eq!(sim.clients[0].get(id).unwrap().mount, Some(ball));
}

#[test]
fn a_late_joiner_never_draws_a_field_with_an_interval_too_fast() {
    let mut sim = town(Config::default(), clean());
    let id = rider(&mut sim, 0.1);
    sim.run(ms(200));
    sim.join(clean());
    let drawn = frames(&mut sim, 200, |sim| sim.clients[1].get(id).unwrap().shadow);
    assert!(steps(&drawn).1 < 0.11, "{:?}", steps(&drawn));
    assert_steady(&drawn[45..], 0.1, 0.1);
}
