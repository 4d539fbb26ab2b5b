use super::*;
use crate::transport::{Link, Trace, conformance::ms};

const PACKETS: u64 = 20_000;

fn perfect() -> Conditions {
    Conditions::default()
}

/// Empties a pipe, giving each packet with its time of arrival.
fn drain(pipe: &mut Pipe<u64>) -> Vec<(Duration, u64)> {
    let mut arrivals = Vec::new();
    while let Some(due) = pipe.next_due() {
        arrivals.extend(pipe.poll(due).map(|packet| (due, packet)));
    }
    arrivals
}

/// Sends packet `n` at `10 n` milliseconds.
fn steady(conditions: Conditions, seed: u64) -> Vec<(Duration, u64)> {
    let mut pipe = Pipe::new(conditions, seed, ms(0));
    (0..PACKETS).for_each(|n| pipe.send(ms(10 * n), 100, n));
    drain(&mut pipe)
}

/// A pipe that was given `count` packets at once, each `size` bytes with its headers.
fn burst(conditions: Conditions, count: u64, size: usize) -> Pipe<u64> {
    let mut pipe = Pipe::new(conditions, 1, ms(0));
    (0..count).for_each(|n| pipe.send(ms(0), size - HEADER_BYTES, n));
    pipe
}

fn times(pipe: &mut Pipe<u64>) -> Vec<u128> {
    drain(pipe)
        .iter()
        .map(|(time, _)| time.as_millis())
        .collect()
}

#[track_caller]
fn assert_share(count: usize, expected: f64) {
    let share = count as f64 / PACKETS as f64;
    assert!(
        (share - expected).abs() < 0.02,
        "{share} is not near {expected}"
    );
}

#[test]
fn the_seed_decides_the_faults() {
    assert_eq!(steady(Link::bad().up, 1), steady(Link::bad().up, 1));
    assert_ne!(steady(Link::bad().up, 1), steady(Link::bad().up, 2));
}

#[test]
fn faults_hit_their_shares() {
    assert_share(steady(perfect().loss(0.2), 1).len(), 0.8);
    assert_share(steady(perfect().duplicates(0.1), 1).len(), 1.1);
    let reordered = steady(perfect().reordering(0.05), 1);
    let overtaken = reordered.windows(2).filter(|pair| pair[0].1 > pair[1].1);
    assert_share(overtaken.count(), 0.05);
    assert_eq!(steady(perfect().loss(1.0), 1), []);
    assert_eq!(steady(perfect().burst_loss(1.0, 3), 1), []);
}

#[test]
fn bursts_lose_their_share_in_whole_runs() {
    let arrivals = steady(perfect().burst_loss(0.3, 3), 1);
    assert_share(arrivals.len(), 0.7);
    let mut gaps = arrivals.windows(2).map(|pair| pair[1].1 - pair[0].1 - 1);
    assert!(gaps.all(|lost| lost % 3 == 0));
}

#[test]
fn jitter_stays_in_its_range_and_keeps_order() {
    let arrivals = steady(perfect().delay(ms(50)).jitter(ms(30)), 1);
    assert!(arrivals.iter().map(|&(_, n)| n).eq(0..PACKETS));
    let transit = |&(time, n): &(Duration, u64)| (time - ms(10 * n)).as_millis();
    let transits = || arrivals.iter().map(transit);
    assert_eq!((transits().min(), transits().max()), (Some(50), Some(79)));
}

#[test]
fn bandwidth_spaces_packets_and_a_full_queue_drops_the_tail() {
    let slow = perfect().bandwidth(800_000).queue_bytes(3000);
    assert_eq!(times(&mut burst(slow, 5, 1000)), [10, 20, 30]);
}

#[test]
fn packets_share_and_span_the_opportunities_of_a_trace() {
    let traced = perfect().trace(Trace::parse("10\n30").unwrap());
    assert_eq!(
        times(&mut burst(traced.clone(), 7, 500)),
        [10, 10, 10, 30, 30, 30, 40]
    );
    assert_eq!(times(&mut burst(traced, 4, 1000)), [10, 30, 30, 40]);
}

#[test]
fn unused_opportunities_are_not_saved_up() {
    let mut pipe = burst(perfect().trace(Trace::parse("10").unwrap()), 0, 0);
    (0..2).for_each(|n| pipe.send(ms(95), 1472, n));
    assert_eq!(times(&mut pipe), [100, 110]);
}

#[test]
fn a_change_keeps_packets_in_flight_and_frees_the_queue() {
    let mut pipe = burst(perfect().bandwidth(800_000).delay(ms(100)), 3, 1000);
    pipe.set(ms(15), perfect());
    assert_eq!(drain(&mut pipe), [(ms(15), 1), (ms(15), 2), (ms(110), 0)]);
}

#[test]
fn extreme_conditions_do_not_panic() {
    let endless = perfect()
        .delay(Duration::MAX)
        .jitter(Duration::MAX)
        .reordering(1.0);
    assert_eq!(
        burst(endless.bandwidth(u64::MAX), 2, 100).poll(ms(1000)),
        None
    );
    assert_eq!(burst(perfect().bandwidth(0), 2, 100).next_due(), None);
}

#[test]
fn packets_that_left_before_a_change_keep_their_times() {
    let mut pipe = burst(perfect().bandwidth(80_000), 3, 1000);
    pipe.set(ms(250), perfect());
    assert_eq!(times(&mut pipe), [100, 200, 250]);
}
