//! A server shares its work among threads, which changes nothing that it sends.

use std::{
    collections::HashSet,
    sync::{Arc, Condvar, Mutex},
    thread,
};

use tickwire::{Sightline, prelude::*};
use tickwire_tests::{SECOND, ms, on_server, record, spawn};

use super::{Clock, Pigeon, square};

#[test]
fn the_bytes_sent_do_not_depend_on_the_number_of_threads() {
    let play = |threads| {
        let client = Config::default().link(Link::perfect().round_trip(ms(80)).loss(0.05));
        let mut sim = square(Config::default().threads(threads), 100, &client.load_bot());
        let recordings = Vec::from_iter(sim.lines.iter().map(|line| record(line, |_| true)));
        let clock = spawn(&mut sim.server, Clock { hour: 0 });
        let pigeons =
            Vec::from_iter((0..40).map(|n| spawn(&mut sim.server, Pigeon::at(n as f32 * 4.0))));
        for pigeon in pigeons {
            (sim.clients.iter_mut().zip(0..)).for_each(|(it, pace)| it.set_input(pace));
            on_server(&mut sim.server, clock, |it, _| it.hour += 1);
            on_server(&mut sim.server, pigeon, |it, cx| {
                it.position.x += 30.0;
                it.coo(cx, it.beats);
            });
            sim.step();
        }
        let packets = recordings.iter().flat_map(|it| it.take());
        Vec::from_iter(packets.map(|it| it.bytes))
    };
    let alone = play(1);
    assert!(alone.len() > 4000);
    assert!(alone == play(2) && alone == play(3));
}

/// How many threads a server with so many clients asks its sight test on. Each waits for the `expected`.
fn threads_used(server: Config, clients: usize, expected: usize) -> usize {
    let mut sim = square(server, clients, &Config::default().load_bot());
    let seen = Arc::new((Mutex::new(HashSet::new()), Condvar::new()));
    let shared = seen.clone();
    let is_clear = move |_: &World, _: Sightline| {
        let mut threads = shared.0.lock().unwrap();
        if threads.insert(thread::current().id()) {
            shared.1.notify_all();
            drop(
                shared
                    .1
                    .wait_timeout_while(threads, 60 * SECOND, |it| it.len() < expected),
            );
        }
        true
    };
    sim.server
        .with_server(|_, cx| cx.set_interest(Interest::new().sight_test(is_clear)));
    sim.step();
    seen.0.lock().unwrap().len()
}

#[test]
fn a_server_takes_a_thread_for_each_32_clients_up_to_its_setting() {
    let threads = |count| Config::default().threads(count);
    assert_eq!(threads_used(threads(8), 63, 1), 1);
    assert_eq!(threads_used(threads(8), 96, 3), 3);
    assert_eq!(threads_used(threads(2), 96, 2), 2);
    assert_eq!(threads_used(threads(1), 96, 1), 1);
}
