//! What a player does takes effect on the server in that order.

use tickwire::{
    prelude::*,
    testing::{Direction, PacketKind, Sim, Verdict},
};
use tickwire_tests::{NONE, SECOND, call, hold, ms, notes, on_server};

use super::game::*;

/// Does one thing as the first client. Returns what the server then says.
fn perform(sim: &mut Sim<Town>, hero: Id<Hero>, what: usize, is_crouching: &mut bool) -> String {
    let client = &mut sim.clients[0];
    *is_crouching ^= what == 1;
    let (jump, is_crouching) = (Button::tapped(), *is_crouching);
    match what {
        0 => client.set_input(Controls { jump, is_crouching }),
        1 => client.set_input(Controls {
            is_crouching,
            ..Controls::default()
        }),
        2 => call(client, hero, |it, cx| it.shoot(cx)),
        3 => call(client, hero, |it, cx| it.say(cx, "say".to_owned())),
        // It is too long for a report to repeat.
        _ => call(client, hero, |it, cx| {
            it.say(cx, format!("{:600}", "speech"))
        }),
    }
    ["jump", "crouch", "shot", "say", "speech"][what].to_owned()
}

#[test]
fn a_call_keeps_its_place_between_any_two_inputs_at_any_frame_rate() {
    for (link, frame) in [
        (clean(), 16),
        (clean(), 3),
        (clean(), 70),
        (lossy(), 16),
        (lossy(), 5),
    ] {
        let mut sim = town(Config::default(), link);
        sim.frame = ms(frame);
        let (hero, mut is_crouching) = (give(&mut sim, Hero::default()), false);
        for round in 0..108 {
            let order = [round % 3, 3 + round / 3 % 2, round / 6 % 3];
            let mut expected = Vec::new();
            for what in order {
                expected.push(perform(&mut sim, hero, what, &mut is_crouching));
                // Half of the time, all three are in one frame.
                (0..round / 18 % 2).for_each(|_| sim.step());
            }
            sim.run(SECOND + ms(round as u64 % 17));
            let ran = notes(&mut sim.server);
            // Controls that are held for one tick are skipped if that tick's input is late.
            if order[0] == 1 && order[2] == 1 && ran.len() == 1 && frame != 3 {
                expected = vec![expected.remove(1)];
            }
            assert_eq!(ran, expected, "round {round} with frames of {frame} ms");
        }
    }
}

#[test]
fn a_call_runs_on_the_tick_at_which_the_player_made_it() {
    let mut sim = town(Config::default(), clean());
    let hero = give(&mut sim, Hero::default());
    let made_on = sim.clients[0].world().tick();
    call(&mut sim.clients[0], hero, |it, cx| {
        it.mutter(cx, "now".to_owned())
    });
    sim.run_until(|sim| notes(&mut sim.server) == ["now"]);
    assert_eq!(sim.server.world().tick(), made_on);
}

fn hold_calls(sim: &Sim<Town>) {
    hold(&sim.lines[0], |it| {
        it.kind == PacketKind::Reliable && it.direction == Direction::Up
    });
}

#[test]
fn a_small_call_that_is_lost_holds_no_input_up() {
    let mut sim = town(Config::default(), clean());
    let hero = give(&mut sim, Hero::default());
    let late = |sim: &Sim<Town>| sim.server.peer_stats(sim.peer(0)).unwrap().inputs_late;
    let before = late(&sim);
    hold_calls(&sim);
    let expected = [3, 0].map(|what| perform(&mut sim, hero, what, &mut false));
    sim.run(ms(200));
    assert_eq!(notes(&mut sim.server), expected);
    sim.lines[0].release();
    sim.run(SECOND);
    assert_eq!((notes(&mut sim.server), late(&sim)), (vec![], before));
}

#[test]
fn inputs_wait_a_second_for_a_large_call_unless_it_has_a_channel_of_its_own() {
    let mut sim = town(Config::default(), clean());
    let hero = give(&mut sim, Hero::default());
    hold_calls(&sim);
    call(&mut sim.clients[0], hero, |it, cx| {
        it.mutter(cx, format!("{:600}", "aside"))
    });
    perform(&mut sim, hero, 0, &mut false);
    sim.run(ms(200));
    assert_eq!(notes(&mut sim.server), ["jump"]);

    for what in [4, 0] {
        perform(&mut sim, hero, what, &mut false);
    }
    sim.run(SECOND);
    assert_eq!(notes(&mut sim.server), NONE);
    sim.run(ms(200));
    assert_eq!(notes(&mut sim.server), ["jump"]);
}

#[test]
fn an_input_that_comes_over_a_second_late_still_waits_for_the_call_before_it() {
    let mut sim = town(Config::default(), clean());
    let hero = give(&mut sim, Hero::default());
    sim.lines[0].set_link(clean().round_trip(ms(2400)));
    hold_calls(&sim);
    for what in [4, 0] {
        perform(&mut sim, hero, what, &mut false);
    }
    sim.run(ms(1800));
    assert_eq!(notes(&mut sim.server), NONE);
    sim.run(SECOND);
    assert_eq!(notes(&mut sim.server), ["jump"]);
}

#[test]
fn a_call_waits_a_second_for_the_input_before_it() {
    let mut sim = town(Config::default(), clean());
    let hero = give(&mut sim, Hero::default());
    sim.lines[0].filter(|packet| match packet.kind {
        PacketKind::Report => Verdict::Drop,
        _ => Verdict::Pass,
    });
    for what in [0, 3] {
        perform(&mut sim, hero, what, &mut false);
    }
    sim.run(SECOND);
    assert_eq!(notes(&mut sim.server), NONE);
    sim.run(ms(200));
    assert_eq!(notes(&mut sim.server), ["say"]);
}

#[test]
fn each_call_finds_the_write_before_it_and_not_the_one_after() {
    for link in [clean(), lossy()] {
        let mut sim = town(Config::default(), link);
        let ball = give(&mut sim, Ball::default());
        for round in 1..=40 {
            // The second write is back to the value that the server has.
            let [first, second] = [round as f32, sim.server.get(ball).unwrap().x];
            call(&mut sim.clients[0], ball, |it, cx| {
                it.x = first;
                it.bounce(cx);
                it.x = second;
            });
            (0..round % 3).for_each(|_| sim.step());
            call(&mut sim.clients[0], ball, |it, cx| {
                it.bounce(cx);
                it.x = -first;
            });
            sim.run(SECOND + ms(7));
            let expected = [first, second].map(|x| format!("bounce {x}"));
            assert_eq!(notes(&mut sim.server), expected);
            assert_eq!(sim.server.get(ball).unwrap().x, -first);
        }
    }
}

#[test]
fn a_call_on_another_channel_finds_a_write_whose_datagrams_are_all_lost() {
    let mut sim = town(Config::default(), clean());
    let ball = give(&mut sim, Ball::default());
    hold(&sim.lines[0], |packet| {
        packet.kind == PacketKind::Writes || packet.stream == Some(0)
    });
    call(&mut sim.clients[0], ball, |it, _| it.x = 4.0);
    sim.run(ms(100));
    call(&mut sim.clients[0], ball, |it, cx| it.squeak(cx));
    sim.run(ms(300));
    assert_eq!(notes(&mut sim.server), ["squeak 4"]);
}

#[test]
fn the_last_write_before_letting_go_is_kept_under_loss_and_a_later_one_is_not() {
    let mut sim = town(Config::default(), clean().loss(0.3));
    let (ball, peer) = (give(&mut sim, Ball::default()), sim.peer(0));
    for round in 1..=20 {
        on_server(&mut sim.server, ball, |_, cx| cx.give_ownership(ball, peer));
        sim.run_until(|sim| sim.clients[0].mine() == Some(ball));
        for _ in 0..round {
            call(&mut sim.clients[0], ball, |it, _| it.x += 1.0);
            sim.step();
        }
        let put = call(&mut sim.clients[0], ball, |it, cx| {
            it.x += 1.0;
            it.let_go(cx);
            std::mem::replace(&mut it.x, -1.0)
        });
        sim.converge();
        assert_eq!(sim.server.get(ball).unwrap().x, put, "round {round}");
    }
}

#[test]
fn a_write_that_waits_with_a_call_is_void_once_the_server_has_overruled_it() {
    for wait in 0..12 {
        let mut sim = town(Config::default(), clean());
        let (hero, ball) = (
            give(&mut sim, Hero::default()),
            give(&mut sim, Ball::default()),
        );
        sim.server.drain::<f32>().for_each(drop);
        on_server(&mut sim.server, ball, |it, _| it.x = 9.0);
        (0..wait).for_each(|_| sim.step());
        let has_heard = sim.clients[0].get(ball).unwrap().x == 9.0;
        (0..3).for_each(|_| _ = perform(&mut sim, hero, 0, &mut false));
        call(&mut sim.clients[0], ball, |it, cx| {
            it.x = 1.0;
            it.bounce(cx);
        });
        sim.run(SECOND);
        assert_eq!(
            sim.server.drain::<f32>().any(|x| x == 1.0),
            has_heard,
            "{wait}"
        );
    }
}

#[test]
fn leaving_keeps_the_last_calls_in_order_with_those_that_go_with_an_input() {
    for link in [clean(), lossy()] {
        for wait in 0..6 {
            let mut sim = town(Config::default().seed(wait), link.clone());
            let hero = give(&mut sim, Hero::default());
            let expected = [2, 3, 2, 4, 2].map(|what| perform(&mut sim, hero, what, &mut false));
            (0..wait).for_each(|_| sim.step());
            sim.clients[0].leave();
            sim.run(3 * SECOND);
            assert_eq!(notes(&mut sim.server), expected);
        }
    }
}

#[test]
fn a_press_or_a_call_finds_the_write_before_it_and_not_the_one_after() {
    for (link, frame) in [(clean(), 16), (clean(), 4), (clean(), 33), (lossy(), 16)] {
        let mut sim = town(Config::default(), link);
        sim.frame = ms(frame);
        let (pawn, mut weapon) = (give(&mut sim, Pawn::default()), 0);
        // Each pair of deeds, with or without a write before, between and after, in one frame or apart.
        for round in 0..9 * 16 {
            let (deeds, has) = ([round % 3, round / 3 % 3], |bit: usize| {
                (round / 9) >> bit & 1 == 1
            });
            // A `with_input` call in the frame of a press goes with that input, before its step.
            if deeds == [0, 1] && !has(1) && !has(3) {
                continue;
            }
            let mut expected = Vec::new();
            drop(notes(&mut sim.clients[0]));
            for place in 0..3 {
                let client = &mut sim.clients[0];
                weapon += u32::from(has(place));
                call(client, pawn, |it, _| it.weapon = weapon);
                let Some(&deed) = deeds.get(place) else { break };
                match deed {
                    0 => client.set_input(Controls {
                        jump: Button::tapped(),
                        ..Controls::default()
                    }),
                    1 => call(client, pawn, |it, cx| it.shoot(cx)),
                    _ => call(client, pawn, |it, cx| it.polish(cx)),
                }
                expected.push(format!("{} {weapon}", ["jump", "shoot", "polish"][deed]));
                (0..usize::from(has(3))).for_each(|_| sim.step());
            }
            sim.run(ms(707));
            assert_eq!(
                notes(&mut sim.server),
                expected,
                "round {round} with frames of {frame} ms"
            );
            assert_eq!(sim.server.get(pawn).unwrap().weapon, weapon);
            expected.retain(|it| it.starts_with("jump"));
            assert_eq!(
                notes(&mut sim.clients[0]),
                expected,
                "the prediction of round {round}"
            );
        }
    }
}

#[test]
fn a_write_waits_a_second_for_the_press_before_it() {
    let mut sim = town(Config::default(), clean());
    let pawn = give(&mut sim, Pawn::default());
    sim.lines[0].filter(|packet| match packet.kind {
        PacketKind::Report => Verdict::Drop,
        _ => Verdict::Pass,
    });
    sim.clients[0].set_input(Controls {
        jump: Button::tapped(),
        ..Controls::default()
    });
    call(&mut sim.clients[0], pawn, |it, _| it.weapon = 1);
    let weapons = [SECOND, ms(200)].map(|time| {
        sim.run(time);
        sim.server.get(pawn).unwrap().weapon
    });
    assert_eq!(weapons, [0, 1]);
}

#[test]
fn shots_and_writes_on_every_fast_frame_do_not_fall_behind() {
    let mut sim = town(Config::default(), clean());
    let pawn = give(&mut sim, Pawn::default());
    sim.frame = ms(7);
    for weapon in 0..300 {
        call(&mut sim.clients[0], pawn, |it, cx| {
            it.weapon = weapon;
            it.shoot(cx);
        });
        sim.step();
    }
    sim.run(ms(200));
    assert_eq!(notes(&mut sim.server).len(), 300);
}
