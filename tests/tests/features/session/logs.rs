//! What a session tells an operator through `tracing`.

use std::{cell::RefCell, io, sync::Once};

use tickwire::{Admission, Bare, prelude::*, testing::Sim};
use tickwire_tests::SECOND;

thread_local! {
    static LOG: RefCell<Vec<u8>> = RefCell::default();
}

/// Writes to the log of the test that is running on this thread.
struct ThreadLog;

impl io::Write for ThreadLog {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        LOG.with_borrow_mut(|log| log.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// The lines that `play` logs. The subscriber is global, since `tracing` caches for all threads
/// whether anyone listens to a line.
fn logged(play: impl FnOnce()) -> Vec<String> {
    static SUBSCRIBER: Once = Once::new();
    SUBSCRIBER.call_once(|| {
        let format = tracing_subscriber::fmt().without_time().with_target(false);
        format.with_writer(|| ThreadLog).init();
    });
    LOG.take();
    play();
    let text = String::from_utf8(LOG.take()).unwrap();
    text.lines().map(|line| line.trim().to_owned()).collect()
}

#[test]
fn a_join_a_refusal_and_the_end_are_logged() {
    let lines = logged(|| {
        let admission = Admission::default().deny(["mallory"]);
        let mut sim = Sim::dedicated(Bare, Config::default().admission(admission));
        for id in ["ada", "mallory"] {
            sim.connect(Config::default().claim(id));
            sim.run(SECOND);
        }
        sim.server.leave();
        sim.run(SECOND);
    });
    assert_eq!(
        lines,
        [
            r#"INFO a player joined peer=1 id="ada" verified=false"#,
            "INFO this client has joined peer=1 resumed=false",
            r#"INFO a player was refused reason="you are banned from this server""#,
            r#"INFO this client is disconnected reason="you are banned from this server""#,
            "INFO the server is closing players=1",
            r#"INFO this client is disconnected reason="the server closed""#,
        ]
    );
}

#[test]
fn a_drop_names_the_limit_that_caused_it() {
    let mut sim = Sim::dedicated(Bare, Config::default().calls_per_second(5));
    sim.join(Link::perfect());
    let lines = logged(|| {
        for _ in 0..10 {
            (sim.clients[0].send(To::Server, MessageKind::Reliable, "hi")).unwrap();
        }
        sim.run(SECOND);
    });
    assert_eq!(
        lines[..2],
        [
            r#"WARN a client is over a limit limit="calls_per_second""#,
            "INFO a player is gone peer=1 reason=the client made too many calls",
        ]
    );
}

#[test]
fn both_sides_log_an_outage_and_the_resume() {
    let config = || Config::default().timeout(SECOND);
    let mut sim = Sim::dedicated(Bare, config().resume_grace(20 * SECOND));
    sim.connect(config());
    sim.run(SECOND);
    let mut lines = logged(|| {
        sim.clients[0].set_link(Link::perfect().loss(1.0));
        sim.run(2 * SECOND);
        sim.clients[0].set_link(Link::perfect());
        sim.run_until(|sim| sim.clients[0].status() == Status::Joined);
    });
    // Either side may notice first.
    lines[..2].sort();
    assert_eq!(
        lines,
        [
            "INFO a player is away peer=1 reason=the connection timed out",
            r#"INFO this client is resuming reason="the connection timed out""#,
            "INFO a player is back peer=1",
            "INFO this client has joined peer=1 resumed=true",
        ]
    );
}
