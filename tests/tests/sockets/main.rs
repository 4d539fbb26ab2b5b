//! QUIC, relays, certificates and the dedicated server, over real sockets on loopback.

#![expect(
    clippy::disallowed_methods,
    reason = "these tests use real sockets, in real time"
)]

mod address_limit;
#[path = "../support/camp.rs"]
mod camp;
mod certificates;
mod crowd;
mod dedicated;
#[cfg(target_os = "linux")]
mod direct_links;
mod discovery;
#[path = "../support/farm.rs"]
mod farm;
mod forwarding;
mod friends;
mod manual;
#[cfg(target_os = "linux")]
mod private_network;
mod quic;
mod relay;
mod relay_faults;
mod router;
#[path = "../support/seeded.rs"]
mod seeded;
mod settings;
mod tokens;
#[path = "../support/traffic.rs"]
mod traffic;
#[cfg(feature = "web")]
mod websocket;

use std::time::{Duration, Instant};

use camp::Camp;
use tickwire::prelude::*;

/// Far more than anything here takes, even on a busy machine.
const DEADLINE: Duration = Duration::from_secs(60);
const ANY_PORT: &str = "127.0.0.1:0";

type Net = Session<Camp>;

fn config() -> Config {
    let config = Config::default().listen(ANY_PORT);
    config.timeout(DEADLINE).join_timeout(DEADLINE)
}

#[track_caller]
fn wait(mut is_done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !is_done() {
        assert!(start.elapsed() < DEADLINE, "it did not happen in time");
        std::thread::sleep(Duration::from_millis(2));
    }
}

/// Updates the sessions until `is_done`.
#[track_caller]
fn until<const N: usize>(
    mut nets: [&mut Net; N],
    mut is_done: impl FnMut(&mut [&mut Net; N]) -> bool,
) {
    wait(|| {
        nets.iter_mut().for_each(|net| net.update());
        is_done(&mut nets)
    });
}

/// A client of `address` that has joined or been refused.
#[track_caller]
fn join(server: &mut Net, address: impl ToString, config: Config) -> Net {
    let mut client = Session::join(address, config).unwrap();
    until([server, &mut client], |[_, client]| {
        client.status() != Status::Connecting
    });
    client
}

/// The text of the reason for which a client of `address` is refused.
#[track_caller]
fn refusal(server: &mut Net, address: impl ToString, config: Config) -> String {
    match join(server, address, config).status() {
        Status::Refused(reason) => reason.to_string(),
        other => panic!("{other:?}"),
    }
}

/// Sends a call, and waits for the state that it changes.
#[track_caller]
fn play(server: &mut Net, client: &mut Net, notice: &str) {
    assert_eq!(client.status(), Status::Joined);
    client.with_client(|camp, cx| camp.post(cx, notice.to_owned()));
    until([server, client], |[_, client]| {
        client.game().unwrap().notice == notice
    });
}
