//! Orders, and lockstep in turns.

use tickwire::{prelude::*, rollback::MatchError};
use tickwire_tests::{hold, ms};

use super::{
    game::{Brawl, Command},
    table::{ENDLESS, Table, link},
};

fn numbers(brawl: &Brawl, slot: u8) -> Vec<u32> {
    let own = brawl.orders.iter().filter(|it| it.1 == Slot(slot));
    own.map(|it| it.2).collect()
}

#[test]
fn every_order_runs_once_and_in_order_on_a_bad_link() {
    for config in [
        MatchConfig::rollback(),
        MatchConfig::lockstep().input_delay(8).order_delay(20),
    ] {
        let (mut table, id) = Table::brawl(3, Link::bad(), 500, config);
        for mark in 0..100 {
            table.sim.clients[0]
                .send_order(Command::Mark(mark))
                .unwrap();
            table.sim.clients[2]
                .send_order(Command::Letter(vec![255; mark as usize * 10]))
                .unwrap();
            table.run(2);
            if mark == 50 {
                table.spectator(id, Link::bad());
            }
        }
        let last = table.finish(&[0, 1, 2, 3]);
        assert_eq!(numbers(&last, 0), Vec::from_iter(0..100));
        assert_eq!(numbers(&last, 2), Vec::from_iter((0..1000).step_by(10)));
    }
}

#[test]
fn orders_wait_their_own_delay_and_go_four_to_a_frame() {
    for (config, first) in [
        (MatchConfig::rollback(), 52),
        (MatchConfig::rollback().order_delay(12), 62),
    ] {
        let (mut table, _) = Table::brawl(2, link(40), 100, config);
        table.until(|table| table.info(1).frame == Frame(50));
        (0..9).for_each(|mark| {
            table.sim.clients[1]
                .send_order(Command::Mark(mark))
                .unwrap()
        });
        let expected = (0..9).map(|mark| (Frame(first + u64::from(mark / 4)), Slot(1), mark));
        assert_eq!(table.finish(&[0, 1]).orders, Vec::from_iter(expected));
    }
}

#[test]
fn orders_that_come_in_good_time_cause_no_rollback() {
    let (mut table, _) = Table::brawl(2, link(100), 200, MatchConfig::rollback().order_delay(12));
    table.script = None;
    for mark in 0..100 {
        table.sim.clients[0]
            .send_order(Command::Mark(mark))
            .unwrap();
        table.step();
    }
    assert_eq!(table.finish(&[0, 1]).orders.len(), 100);
    assert_eq!(table.info(1).rollbacks, 0);
}

#[test]
fn a_frame_waits_for_orders_that_are_held_up() {
    let (mut table, _) = Table::brawl(2, link(20), 200, MatchConfig::lockstep().input_delay(4));
    table.until(|table| table.info(0).frame == Frame(50));
    hold(&table.sim.lines[1], |packet| packet.stream.is_some());
    table.sim.clients[0].send_order(Command::Mark(7)).unwrap();
    table.run(60);
    assert_eq!(table.info(1).frame, Frame(54));
    table.sim.lines[1].release();
    assert_eq!(table.finish(&[0, 1]).orders, [(Frame(54), Slot(0), 7)]);
}

#[test]
fn an_order_that_is_too_large_or_one_too_many_is_refused() {
    let (mut table, _) = Table::brawl(1, link(0), 100, MatchConfig::rollback());
    let client = &mut table.sim.clients[0];
    let refusal = client
        .send_order(Command::Letter(vec![255; 1025]))
        .unwrap_err();
    assert!(
        refusal.to_string().ends_with("over the size limit"),
        "{refusal}"
    );
    (0..256).for_each(|_| client.send_order(Command::Letter(vec![255; 1020])).unwrap());
    assert_eq!(
        client.send_order(Command::Mark(0)),
        Err(MatchError::QueueFull)
    );
    assert_eq!(table.finish(&[0]).orders.len(), 256);
    assert_eq!(
        table.sim.clients[0].send_order(Command::Mark(0)),
        Err(MatchError::NotPlaying)
    );
}

#[test]
fn the_largest_batch_of_orders_gets_through() {
    let config = MatchConfig::lockstep()
        .order_bytes(4096)
        .orders_per_frame(32);
    let (mut table, _) = Table::brawl(2, link(20), 10, config);
    (0..32).for_each(|_| {
        table.sim.clients[0]
            .send_order(Command::Letter(vec![255; 4090]))
            .unwrap()
    });
    let orders = table.finish(&[0, 1]).orders;
    assert_eq!(orders, [(orders[0].0, Slot(0), 4090); 32]);
}

#[test]
fn turns_last_their_length_and_orders_run_some_turns_later() {
    for (length, delay) in [(50, 10), (200, 2), (1000, 1)] {
        let (mut table, _) = Table::brawl(
            2,
            link(60),
            20,
            MatchConfig::turns(ms(length)).input_delay(delay),
        );
        table.until(|table| table.info(0).frame == Frame(5));
        table.sim.clients[0].send_order(Command::Mark(1)).unwrap();
        let steps = table.until(|table| table.info(0).frame == Frame(15));
        assert!(steps.abs_diff(length * 60 / 100) <= 1, "{steps}");
        assert_eq!(
            table.finish(&[0, 1]).orders,
            [(Frame(5 + u64::from(delay)), Slot(0), 1)]
        );
        assert_eq!(table.info(0).stalls, 0);
    }
}

#[test]
fn stretching_has_a_factor_a_limit_and_a_period() {
    let config = MatchConfig::turns(ms(100))
        .stretch_turns(true)
        .stretch_factor(2.0)
        .stretch_limit(ms(900))
        .stretch_period(ms(5000));
    assert!(
        config.clone().stretch_factor(f64::NAN).check().is_err()
            && config.clone().stretch_limit(ms(1001)).check().is_err()
    );
    let (mut table, _) = Table::brawl(2, link(20), ENDLESS, config);
    for (round_trip, expected) in [(300, 600), (700, 900)] {
        table.sim.lines[1].set_link(link(round_trip));
        let mut lengths = Vec::from_iter((0..15 * 60).map(|_| {
            table.step();
            table.info(0).frame_time
        }));
        lengths.dedup();
        assert!(
            lengths.len() <= 4
                && lengths[lengths.len() - 1].abs_diff(ms(expected)) <= ms(expected / 20),
            "{lengths:?}"
        );
    }
}

#[test]
fn a_turn_stretches_to_the_slowest_round_trip_if_it_may() {
    for stretches in [true, false] {
        let config = MatchConfig::turns(ms(100)).stretch_turns(stretches);
        let (mut table, _) = Table::brawl(2, link(20), ENDLESS, config);
        for (round_trip, stretched) in [(300, 360), (700, 500), (20, 100)] {
            table.sim.lines[1].set_link(link(round_trip));
            let (mut length, mut changes) = (table.info(0).frame_time, 0);
            for _ in 0..10 * 60 {
                table.step();
                let now = table.info(0).frame_time;
                changes += u32::from(std::mem::replace(&mut length, now) != now);
            }
            let expected = if stretches { stretched } else { 100 };
            assert!(
                length.abs_diff(ms(expected)) <= ms(expected / 20),
                "{length:?}"
            );
            assert!(changes <= 10);
            if stretches {
                let before = table.info(0);
                table.run(10 * 60);
                assert!(
                    table
                        .info(0)
                        .frame
                        .since(before.frame)
                        .abs_diff(10_000 / expected)
                        <= 2
                );
                assert_eq!(table.info(0).stalls, before.stalls);
            }
        }
        assert_eq!(table.desyncs(), [""; 0]);
    }
}
