//! What needs forged addresses or minutes of time. The switch has no socket, so nothing is sent.

use std::net::SocketAddr;
use std::time::Duration;

use proptest::prelude::*;

use super::packet::{Packet, Request, Ticket, VERSION};
use super::{RelayConfig, Switch};
use crate::transport::code::Letters;

const HOST: Ticket = [1; 8];
const GUEST: Ticket = [2; 8];

struct Bench {
    switch: Switch,
    now: Duration,
}

fn at(last: u8) -> SocketAddr {
    ([127, 0, 0, last], 5000).into()
}

fn request(cookie: [u8; 16], lobby: Option<Letters>) -> Packet<'static> {
    Packet::Request(Request {
        cookie,
        version: VERSION,
        proof: [0; 16],
        lobby,
    })
}

fn data(guest: u32) -> Packet<'static> {
    let payload = &[7; 987];
    Packet::Data { guest, payload }
}

impl Bench {
    /// A lobby whose host is at 1, and its guest at 2.
    fn with_lobby(config: RelayConfig) -> (Self, Letters) {
        let (switch, now) = (Switch::new(config, [9; 32]), Duration::ZERO);
        let mut bench = Self { switch, now };
        let code = bench.ask(at(1), HOST, None).unwrap();
        assert_eq!(bench.ask(at(2), GUEST, Some(code)), Ok(code));
        (bench, code)
    }

    fn send(
        &mut self,
        from: SocketAddr,
        ticket: Ticket,
        packet: Packet<'_>,
    ) -> Option<(SocketAddr, Vec<u8>)> {
        let (mut bytes, mut out) = (Vec::new(), Vec::new());
        packet.write(ticket, &mut bytes);
        self.switch.handle_time(self.now);
        let to = self
            .switch
            .handle_packet(self.now, from, &bytes, &mut out)?;
        Some((to, out))
    }

    fn cookie(&mut self, from: SocketAddr) -> [u8; 16] {
        let (_, answer) = self.send(from, [0; 8], request([0; 16], None)).unwrap();
        match Packet::read(&answer) {
            Some((_, Packet::Challenge(cookie))) => cookie,
            other => panic!("{other:?}"),
        }
    }

    fn ask(
        &mut self,
        from: SocketAddr,
        ticket: Ticket,
        lobby: Option<Letters>,
    ) -> Result<Letters, String> {
        let request = request(self.cookie(from), lobby);
        match Packet::read(&self.send(from, ticket, request).unwrap().1) {
            Some((_, Packet::Accepted(code))) => Ok(code),
            Some((_, Packet::Refused(text))) => Err(text.to_owned()),
            other => panic!("{other:?}"),
        }
    }

    fn destination(&mut self, from: SocketAddr, ticket: Ticket, guest: u32) -> Option<SocketAddr> {
        self.send(from, ticket, data(guest)).map(|(to, _)| to)
    }
}

#[test]
fn a_cookie_is_good_for_one_address_and_a_short_time() {
    let (mut bench, _) = Bench::with_lobby(RelayConfig::default().timeout(Duration::MAX));
    let request = request(bench.cookie(at(3)), None);
    bench.send(at(4), [3; 8], request);
    bench.now += Duration::from_secs(121);
    bench.send(at(3), [3; 8], request);
    assert_eq!(bench.switch.stats(bench.now).lobbies, 1);
}

#[test]
fn a_new_address_is_forwarded_for_only_once_it_is_validated() {
    let (mut bench, code) = Bench::with_lobby(RelayConfig::default());
    assert_eq!(bench.destination(at(3), GUEST, 0), Some(at(3)));
    bench.send(at(3), GUEST, Packet::Leave);
    assert_eq!(bench.destination(at(1), HOST, 1), Some(at(2)));
    assert_eq!(bench.ask(at(3), GUEST, Some(code)), Ok(code));
    assert_eq!(bench.destination(at(3), GUEST, 0), Some(at(1)));
    assert_eq!(bench.destination(at(1), HOST, 1), Some(at(3)));
}

#[test]
fn a_guest_reaches_only_the_host_and_under_its_own_number() {
    let (mut bench, code) = Bench::with_lobby(RelayConfig::default());
    bench.ask(at(3), [3; 8], Some(code)).unwrap();
    let (to, bytes) = bench.send(at(2), GUEST, data(2)).unwrap();
    assert_eq!((to, Packet::read(&bytes)), (at(1), Some((HOST, data(1)))));
}

#[test]
fn guesses_are_counted_by_network_and_are_earned_back() {
    let config = RelayConfig::default().guesses_per_minute(3);
    let (mut bench, code) = Bench::with_lobby(config);
    let neighbour = |n: u8| format!("[fd00::{n}]:1").parse().unwrap();
    for n in 0..3 {
        let refusal = bench.ask(neighbour(n), [5; 8], Some(*b"AAAAA"));
        assert!(refusal.unwrap_err().contains("no lobby"));
    }
    let refusal = bench.ask(neighbour(9), [5; 8], Some(code));
    assert!(refusal.unwrap_err().contains("too many"));
    assert_eq!(bench.ask(at(3), [6; 8], Some(code)), Ok(code));
    for _ in 0..2 {
        bench.now += Duration::from_secs(10);
        bench.ask(at(1), HOST, None).unwrap();
    }
    assert_eq!(bench.ask(neighbour(9), [5; 8], Some(code)), Ok(code));
}

#[test]
fn a_flooding_guest_leaves_bandwidth_for_the_others() {
    let config = RelayConfig::default().guest_bandwidth(80_000);
    let (mut bench, code) = Bench::with_lobby(config.lobby_bandwidth(120_000));
    bench.ask(at(3), [3; 8], Some(code)).unwrap();
    let mut flood = |from, ticket| {
        let passed = (0..100).filter_map(|_| bench.destination(at(from), ticket, 1));
        passed.count()
    };
    assert_eq!(
        [flood(2, GUEST), flood(3, [3; 8]), flood(1, HOST)],
        [10, 5, 10]
    );
}

#[test]
fn a_silent_host_takes_its_lobby_and_frees_its_place() {
    let (mut bench, code) = Bench::with_lobby(RelayConfig::default().lobbies_per_address(1));
    assert!(bench.ask(at(1), [3; 8], None).is_err());
    bench.now += Duration::from_secs(10);
    assert_eq!(bench.ask(at(2), GUEST, Some(code)), Ok(code));
    bench.now += Duration::from_secs(6);
    assert!(bench.ask(at(2), GUEST, Some(code)).is_err());
    let stats = bench.switch.stats(bench.now);
    assert_eq!((stats.lobbies, stats.guests), (0, 0));
    assert!(bench.ask(at(1), [3; 8], None).is_ok());
}

proptest! {
    #![proptest_config(crate::wire::testing::seeded())]

    #[test]
    fn a_stranger_changes_nothing_and_gets_no_more_than_it_sent(
        kind in 0..8u8,
        ticket in 0..4u8,
        rest in prop_oneof![0..40usize, 1200..1240usize]
            .prop_flat_map(|length| prop::collection::vec(any::<u8>(), length)),
    ) {
        let (mut bench, _) = Bench::with_lobby(RelayConfig::default());
        let (bytes, mut out) = ([&[kind], &[ticket; 8][..], &rest].concat(), Vec::new());
        if let Some(to) = bench.switch.handle_packet(bench.now, at(9), &bytes, &mut out) {
            prop_assert!(to == at(9) && out.len() <= bytes.len());
        }
        let stats = bench.switch.stats(bench.now);
        prop_assert_eq!((stats.lobbies, stats.guests, stats.packets), (1, 1, 0));
    }
}
