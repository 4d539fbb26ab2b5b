//! Hosting, joining and leaving over real QUIC on loopback leave nothing behind.
//!
//! It counts what the whole process holds, so this file has one test. Set `ROUNDS` to play more.

#![cfg(target_os = "linux")]
#![expect(
    clippy::disallowed_methods,
    reason = "this test uses real sockets, in real time"
)]

#[path = "support/camp.rs"]
mod camp;

use std::{
    alloc::System,
    fs,
    net::{SocketAddr, UdpSocket},
    time::{Duration, Instant},
};

use camp::Camp;
use stats_alloc::{INSTRUMENTED_SYSTEM, StatsAlloc};
use tickwire::{
    prelude::*,
    relay::{Relay, RelayConfig},
};

#[global_allocator]
static HEAP: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const ROUNDS: u32 = 100;
/// A channel makes its second block of messages at the 32nd, and reuses those two from then on.
const WARM_UP: u32 = 40;
/// For tables that grow once. Over a thousand rounds it is less than one pointer each.
const SLACK_BYTES: usize = 4096;
/// Far more than anything here takes, even on a busy machine.
const DEADLINE: Duration = Duration::from_secs(60);
const ANY_PORT: &str = "127.0.0.1:0";

type Net = Session<Camp>;

/// What the process holds.
#[derive(Clone, Copy, Debug)]
struct Held {
    bytes: usize,
    threads: usize,
    files: usize,
}

impl Held {
    fn now() -> Self {
        let count = |folder| fs::read_dir(folder).unwrap().count();
        let heap = HEAP.stats();
        Self {
            bytes: heap.bytes_allocated - heap.bytes_deallocated,
            threads: count("/proc/self/task"),
            files: count("/proc/self/fd"),
        }
    }
}

fn config() -> Config {
    let config = Config::default().listen(ANY_PORT);
    config.timeout(DEADLINE).join_timeout(DEADLINE)
}

/// Updates the sessions and reads their news, until `is_done`.
#[track_caller]
fn until<const N: usize>(mut nets: [&mut Net; N], is_done: impl Fn(&[&mut Net; N]) -> bool) {
    let start = Instant::now();
    while !is_done(&nets) {
        assert!(start.elapsed() < DEADLINE, "{nets:?}, {:?}", Held::now());
        std::thread::sleep(Duration::from_micros(200));
        for net in &mut nets {
            net.update();
            net.events().for_each(drop);
            net.drain_server::<String>().for_each(drop);
        }
    }
}

fn join(host: &mut Net) -> Net {
    until([host], |[host]| host.invite().is_some());
    let mut guest = Session::join(host.invite().unwrap(), config()).unwrap();
    until([host, &mut guest], |[_, it]| it.status() == Status::Joined);
    guest
}

/// Each way of ending has its turn.
fn host_join_and_leave(round: u32) {
    let start_relay = || Relay::start(RelayConfig::default().listen(ANY_PORT)).unwrap();
    let relay = round.is_multiple_of(10).then(start_relay);
    let through = |relay: &Relay| config().relay(relay.local_address());
    let mut host =
        Session::host(Camp::default(), relay.as_ref().map_or(config(), through)).unwrap();
    let address = (relay.as_ref().map(Relay::local_address)).or(host.local_address());
    let mut guest = join(&mut host);
    match round % 3 {
        0 => guest.leave(),
        1 => host.leave(),
        _ => {}
    }
    drop((host, guest, relay));
    UdpSocket::bind(address.unwrap()).expect("the port is free");
}

fn visit(server: &mut Net, round: u32) {
    let mut guest = join(server);
    match round % 3 {
        0 => guest.leave(),
        1 => {
            let peer = guest.local_peer().unwrap();
            server.with_server(|_, cx| cx.kick(peer, "goodbye"));
            until([server, &mut guest], |[_, it]| {
                it.status() != Status::Joined
            });
        }
        _ => {}
    }
    drop(guest);
    until([server], |[it]| it.world().peers().is_empty());
}

/// A guest gives up, and only its last packet reaches the server.
fn hear_only_the_goodbye(address: SocketAddr) {
    let line = UdpSocket::bind(ANY_PORT).unwrap();
    let only_quic = config().transports([tickwire::TransportKind::Quic]);
    let guest = Net::join(line.local_addr().unwrap(), only_quic).unwrap();
    let mut packet = [0; 2048];
    let mut length = line.recv(&mut packet).unwrap();
    drop(guest);
    line.set_nonblocking(true).unwrap();
    while let Ok(later) = line.recv(&mut packet) {
        length = later;
    }
    line.send_to(&packet[..length], address).unwrap();
}

/// Plays some rounds to fill what is made once, and then all of them.
fn assert_leaves_nothing(name: &str, mut play: impl FnMut(u32)) {
    (0..WARM_UP).for_each(&mut play);
    // The system lists a thread, and QUIC remembers a connection, for a moment after its end.
    std::thread::sleep(Duration::from_secs(1));
    let rounds = std::env::var("ROUNDS").map_or(ROUNDS, |text| text.parse().unwrap());
    let before = Held::now();
    (0..rounds).for_each(play);
    let start = Instant::now();
    loop {
        let after = Held::now();
        let is_clean = after.bytes < before.bytes + SLACK_BYTES
            && after.threads <= before.threads
            && after.files <= before.files;
        if is_clean {
            return println!("{name}: {before:?} before, and {after:?} after");
        }
        assert!(start.elapsed() < DEADLINE, "{name}: {before:?}, {after:?}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

#[test]
fn hosting_joining_and_leaving_leak_no_memory_thread_or_port() {
    assert_leaves_nothing("a new host each time", host_join_and_leave);
    let mut server = Session::server(Camp::default(), config()).unwrap();
    // Its tables grow to fit more connections than are ever closing at once below.
    drop([(); 20].map(|()| join(&mut server)));
    assert_leaves_nothing("one server", |round| visit(&mut server, round));
    let relay = Relay::start(RelayConfig::default().listen(ANY_PORT)).unwrap();
    for address in [server.local_address().unwrap(), relay.local_address()] {
        assert_leaves_nothing("only goodbyes", |_| hear_only_the_goodbye(address));
    }
}
