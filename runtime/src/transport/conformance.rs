//! The contract of [`Transport`], as tests that every transport runs.

use std::time::Duration;

use super::*;

pub(super) const LIMITS: TransportLimits = TransportLimits {
    message_bytes: 4 << 20,
    streams: 3,
};

/// How long a test waits for what it expects.
const DEADLINE: Duration = Duration::from_secs(120);

/// Lets a little time pass, and gives the time.
pub(super) type Clock = Box<dyn FnMut() -> Duration>;

/// Connects a client to a server over a link, without waiting for it to open.
type Connect = fn(Link) -> Pair;

/// One end, and all that it has polled.
#[derive(Default)]
pub(super) struct Side {
    transport: Option<Box<dyn Transport>>,
    pub(super) is_paused: bool,
    pub(super) id: Option<ConnectionId>,
    pub(super) datagrams: Vec<(Vec<u8>, Duration)>,
    pub(super) messages: Vec<(u8, Vec<u8>)>,
    pub(super) close_reason: Option<CloseReason>,
}

impl Side {
    pub(super) fn new(transport: impl Transport + 'static) -> Self {
        Self {
            transport: Some(Box::new(transport)),
            ..Self::default()
        }
    }

    pub(super) fn update(&mut self, now: Duration) {
        let Some(transport) = self.transport.as_mut().filter(|_| !self.is_paused) else {
            return;
        };
        while let Some((id, event)) = transport.poll(now) {
            assert_eq!(self.close_reason, None, "an event followed the last");
            match event {
                Incoming::Opened => assert_eq!(self.id.replace(id), None),
                Incoming::Closed(close_reason) => self.close_reason = Some(close_reason),
                _ if self.id != Some(id) => panic!("an event came before the opening"),
                Incoming::Datagram { bytes, age } => self.datagrams.push((bytes, age)),
                Incoming::Message { stream, bytes } => self.messages.push((stream, bytes)),
            }
        }
        transport.flush(now);
    }

    fn connection(&mut self) -> (&mut dyn Transport, ConnectionId) {
        (self.transport.as_deref_mut().unwrap(), self.id.unwrap())
    }

    pub(super) fn datagram(&mut self, bytes: &[u8]) {
        let (transport, id) = self.connection();
        transport.send_datagram(id, bytes);
    }

    pub(super) fn message(&mut self, stream: u8, bytes: &[u8]) {
        let (transport, id) = self.connection();
        transport.send_message(id, stream, bytes);
    }

    pub(super) fn close(&mut self, disconnect: &[u8]) {
        let (transport, id) = self.connection();
        transport.close(id, disconnect);
    }

    pub(super) fn backlog(&self) -> usize {
        self.transport.as_ref().unwrap().backlog(self.id.unwrap())
    }

    pub(super) fn drop_transport(&mut self) {
        self.transport = None;
    }
}

pub(super) struct Pair {
    pub(super) server: Side,
    pub(super) client: Side,
    pub(super) clock: Clock,
}

impl Pair {
    pub(super) fn step(&mut self) -> Duration {
        let now = (self.clock)();
        self.server.update(now);
        self.client.update(now);
        now
    }

    /// Steps until `done`, and gives how long that took.
    #[track_caller]
    pub(super) fn until(&mut self, mut done: impl FnMut(&mut Self) -> bool) -> Duration {
        let (start, mut elapsed) = (self.step(), Duration::ZERO);
        while !done(self) {
            elapsed = self.step() - start;
            assert!(elapsed < DEADLINE, "it did not happen in time");
        }
        elapsed
    }

    /// Steps until the client's connection has ended, and gives the reason.
    #[track_caller]
    pub(super) fn client_closed(&mut self) -> CloseReason {
        self.until(|pair| pair.client.close_reason.is_some());
        self.client.close_reason.clone().unwrap()
    }

    /// Likewise for the server's.
    #[track_caller]
    pub(super) fn server_closed(&mut self) -> CloseReason {
        self.until(|pair| pair.server.close_reason.is_some());
        self.server.close_reason.clone().unwrap()
    }

    pub(super) fn wait(&mut self, time: Duration) {
        let end = self.step() + time;
        while self.step() < end {}
    }

    #[track_caller]
    pub(super) fn opened(mut self) -> Self {
        self.until(|pair| pair.server.id.is_some() && pair.client.id.is_some());
        self
    }
}

pub(super) fn disconnect(bytes: &[u8]) -> CloseReason {
    CloseReason::Disconnect(bytes.to_vec())
}

pub(super) fn ms(ms: u64) -> Duration {
    Duration::from_millis(ms)
}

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

pub(super) fn datagrams_cross_both_ways(connect: Connect) {
    let mut pair = connect(Link::perfect()).opened();
    pair.client.datagram(&[]);
    (0..60).for_each(|_| pair.server.datagram(&pattern(MAX_DATAGRAM)));
    pair.until(|pair| pair.server.datagrams.len() == 1 && pair.client.datagrams.len() == 60);
    for (bytes, _) in pair.client.datagrams {
        assert_eq!(bytes, pattern(MAX_DATAGRAM));
    }
}

pub(super) fn messages_arrive_once_and_in_order(connect: Connect) {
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

pub(super) fn the_longest_message_does_not_hold_up_another_stream(connect: Connect) {
    let mut pair = connect(Link::perfect()).opened();
    pair.server.message(1, &pattern(LIMITS.message_bytes));
    pair.server.message(0, b"small");
    pair.until(|pair| pair.client.messages.len() == 2);
    assert!(pair.client.messages == [(0, b"small".to_vec()), (1, pattern(LIMITS.message_bytes))]);
}

pub(super) fn a_broken_limit_is_a_violation(connect: Connect) {
    for (stream, length) in [(0, LIMITS.message_bytes + 1), (LIMITS.streams, 1)] {
        let mut pair = connect(Link::perfect()).opened();
        pair.client.message(stream, &vec![0; length]);
        assert!(matches!(pair.server_closed(), CloseReason::Violation(_)));
        assert!(matches!(pair.client_closed(), CloseReason::Lost(_)));
        assert_eq!(pair.server.messages, []);
    }
}

pub(super) fn the_disconnect_message_follows_the_messages_in_spite_of_loss(connect: Connect) {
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

pub(super) fn a_disconnect_message_outlives_its_sender_and_waits_to_be_polled(connect: Connect) {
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

pub(super) fn dropping_closes_with_an_empty_disconnect_message(connect: Connect) {
    let mut pair = connect(Link::perfect()).opened();
    pair.client.drop_transport();
    assert_eq!(pair.server_closed(), disconnect(b""));
}

pub(super) fn a_slow_reader_grows_the_backlog_and_loses_no_message(connect: Connect) {
    let mut pair = connect(Link::perfect()).opened();
    pair.client.is_paused = true;
    (0..2000).for_each(|_| pair.server.message(0, &[7; 1000]));
    pair.wait(ms(300));
    assert!(pair.server.backlog() > 2_000_000 - 3 * STREAM_WINDOW);
    pair.client.is_paused = false;
    pair.until(|pair| pair.client.messages.len() == 2000 && pair.server.backlog() == 0);
}

pub(super) fn messages_that_are_not_taken_do_not_block_the_disconnect_message(connect: Connect) {
    let mut pair = connect(Link::perfect()).opened();
    pair.client.is_paused = true;
    (0..2000).for_each(|_| pair.server.message(0, &[7; 1000]));
    pair.server.close(b"too slow");
    pair.wait(DISCONNECT_GRACE + ms(200));
    pair.client.is_paused = false;
    assert_eq!(pair.client_closed(), disconnect(b"too slow"));
}

/// Makes each function above a test of the transport that `$connect` connects.
macro_rules! conformance_tests {
    ($connect:path) => {
        $crate::transport::conformance::conformance_tests!(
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
pub(super) use conformance_tests;
