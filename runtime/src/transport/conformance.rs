//! The contract of [`Transport`](super::Transport), as checks that panic if it is broken.
//!
//! Write a function that starts a server and a client with [`LIMITS`], and gives them as a [`Pair`]. It is
//! passed a link to simulate, which it may ignore. [`conformance_tests!`](crate::conformance_tests) then makes a test of each check.

mod pair;

#[cfg(all(test, quic))]
pub(super) use self::pair::Clock;
pub use self::pair::Pair;
#[cfg(test)]
pub(super) use self::pair::Side;
pub(super) use self::pair::{disconnect, ms};
use super::{
    CloseReason, DISCONNECT_GRACE, Link, MAX_DISCONNECT_BYTES, STREAM_WINDOW, TransportLimits,
};

/// What both ends of a pair are to accept.
pub const LIMITS: TransportLimits = TransportLimits {
    message_bytes: 4 << 20,
    streams: 3,
};

fn pattern(length: usize) -> Vec<u8> {
    (0..length).map(|n| (n % 251) as u8).collect()
}

fn lossy() -> Link {
    Link::perfect()
        .round_trip(ms(20))
        .loss(0.2)
        .duplicates(0.1)
        .reordering(0.1)
}

/// An empty datagram arrives, and a burst of the largest.
pub fn datagrams_cross_both_ways(connect: impl Fn(Link) -> Pair) {
    let mut pair = connect(Link::perfect()).opened();
    let longest = pattern(pair.server.max_datagram());
    pair.client.datagram(&[]);
    (0..60).for_each(|_| pair.server.datagram(&longest));
    pair.until(|pair| pair.server.datagrams.len() == 1 && pair.client.datagrams.len() == 60);
    for (bytes, _) in pair.client.datagrams {
        assert_eq!(bytes, longest);
    }
}

/// Messages of many lengths arrive once and in order, on a bad link.
pub fn messages_arrive_once_and_in_order(connect: impl Fn(Link) -> Pair) {
    let mut pair = connect(lossy()).opened();
    let lengths = [0, 1, 127, 128, 1100, 1101, 20_000, 0, 5];
    for length in lengths {
        pair.client.message(0, &pattern(length));
        pair.client.message(2, &pattern(length));
    }
    pair.until(|pair| {
        pair.server.messages.len() == 2 * lengths.len() && pair.client.backlog() == 0
    });
    for stream in [0, 2] {
        let arrived = pair.server.messages.iter().filter(|(on, _)| *on == stream);
        assert!(arrived.map(|it| it.1.clone()).eq(lengths.map(pattern)));
    }
}

/// A short message passes a long one on another stream.
pub fn the_longest_message_does_not_hold_up_another_stream(connect: impl Fn(Link) -> Pair) {
    let mut pair = connect(Link::perfect()).opened();
    pair.server.message(1, &pattern(LIMITS.message_bytes));
    pair.server.message(0, b"small");
    pair.until(|pair| pair.client.messages.len() == 2);
    assert!(pair.client.messages == [(0, b"small".to_vec()), (1, pattern(LIMITS.message_bytes))]);
}

/// A message that is too long, or on no stream, ends the connection.
pub fn a_broken_limit_is_a_violation(connect: impl Fn(Link) -> Pair) {
    for (stream, length) in [(0, LIMITS.message_bytes + 1), (LIMITS.streams, 1)] {
        let mut pair = connect(Link::perfect()).opened();
        pair.client.message(stream, &vec![0; length]);
        assert!(matches!(pair.server_closed(), CloseReason::Violation(_)));
        assert!(matches!(pair.client_closed(), CloseReason::Lost(_)));
        assert_eq!(pair.server.messages, []);
    }
}

/// Closing delivers what was sent before it, and nothing after.
pub fn the_disconnect_message_follows_the_messages_in_spite_of_loss(
    connect: impl Fn(Link) -> Pair,
) {
    let mut pair = connect(lossy()).opened();
    (0..10).for_each(|n| pair.server.message(n % 3, &pattern(700)));
    let longest = pattern(MAX_DISCONNECT_BYTES);
    pair.server.close(&longest);
    pair.server.message(0, b"too late");
    pair.client.message(0, b"unheard");
    assert_eq!(pair.client_closed(), disconnect(&longest));
    assert_eq!(pair.client.messages.len(), 10);
    assert_eq!(pair.server.messages, []);
    assert_eq!(pair.server.close_reason, None);
}

/// Dropping a transport does not lose what it was closing with.
pub fn a_disconnect_message_outlives_its_sender_and_waits_to_be_polled(
    connect: impl Fn(Link) -> Pair,
) {
    let mut pair = connect(Link::perfect()).opened();
    pair.client.is_paused = true;
    pair.server.message(0, b"last");
    pair.server.close(b"bye");
    pair.server.drop_transport();
    pair.wait(ms(50));
    pair.client.is_paused = false;
    assert_eq!(pair.client_closed(), disconnect(b"bye"));
    assert_eq!(pair.client.messages, [(0, b"last".to_vec())]);
}

/// Dropping a transport closes its connections.
pub fn dropping_closes_with_an_empty_disconnect_message(connect: impl Fn(Link) -> Pair) {
    let mut pair = connect(Link::perfect()).opened();
    pair.client.drop_transport();
    assert_eq!(pair.server_closed(), disconnect(b""));
}

/// What the other side has not polled counts as backlog, past a window of up to 768 KB.
pub fn a_slow_reader_grows_the_backlog_and_loses_no_message(connect: impl Fn(Link) -> Pair) {
    let mut pair = connect(Link::perfect()).opened();
    pair.client.is_paused = true;
    (0..2000).for_each(|_| pair.server.message(0, &[7; 1000]));
    pair.wait(ms(300));
    assert!(pair.server.backlog() > 2_000_000 - 3 * STREAM_WINDOW);
    pair.client.is_paused = false;
    pair.until(|pair| pair.client.messages.len() == 2000 && pair.server.backlog() == 0);
}

/// A disconnect message waits 3 s at most for the messages before it.
pub fn messages_that_are_not_taken_do_not_block_the_disconnect_message(
    connect: impl Fn(Link) -> Pair,
) {
    let mut pair = connect(Link::perfect()).opened();
    pair.client.is_paused = true;
    (0..2000).for_each(|_| pair.server.message(0, &[7; 1000]));
    pair.server.close(b"too slow");
    pair.wait(DISCONNECT_GRACE + ms(200));
    pair.client.is_paused = false;
    assert_eq!(pair.client_closed(), disconnect(b"too slow"));
}

/// Makes a test of each function in [`transport::conformance`](crate::transport::conformance), for the pair that `$connect` gives.
#[macro_export]
macro_rules! conformance_tests {
    ($connect:path) => {
        $crate::conformance_tests!(
            $connect:
            datagrams_cross_both_ways
            messages_arrive_once_and_in_order
            the_longest_message_does_not_hold_up_another_stream
            a_broken_limit_is_a_violation
            the_disconnect_message_follows_the_messages_in_spite_of_loss
            a_disconnect_message_outlives_its_sender_and_waits_to_be_polled
            dropping_closes_with_an_empty_disconnect_message
            a_slow_reader_grows_the_backlog_and_loses_no_message
            messages_that_are_not_taken_do_not_block_the_disconnect_message
        );
    };
    ($connect:path: $($name:ident)*) => {
        $(#[test]
        fn $name() {
            $crate::transport::conformance::$name($connect);
        })*
    };
}
