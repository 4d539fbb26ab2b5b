//! What needs forged addresses or minutes of time. The switch has no socket, so nothing is sent.

mod notes;

use std::{net::SocketAddr, time::Duration};

use proptest::prelude::*;

use super::{RelayConfig, Switch};
use crate::transport::code::Letters;
use crate::transport::relay_packet::{Packet, Request, Seat, Ticket, VERSION, serial};

const HOST: Ticket = [1; 8];
const GUEST: Ticket = [2; 8];

struct Bench {
    switch: Switch,
    now: Duration,
}

fn at(last: u8) -> SocketAddr {
    ([127, 0, 0, last], 5000).into()
}

fn request(cookie: [u8; 16], lobby: Option<Letters>, seat: Seat) -> Packet<'static> {
    Packet::Request(
        Request {
            cookie,
            version: VERSION,
            proof: [0; 16],
            lobby,
            seat,
        },
        &[],
    )
}

fn seat(key: [u8; 8]) -> Seat {
    Seat {
        key,
        ..Seat::default()
    }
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
            .handle_packet(self.now, from.into(), &bytes, &mut out)?;
        Some((to.remote, out))
    }

    fn cookie(&mut self, from: SocketAddr) -> [u8; 16] {
        let (_, answer) = self
            .send(from, [0; 8], request([0; 16], None, Seat::default()))
            .unwrap();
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
        self.ask_for(from, ticket, lobby, seat(ticket))
    }

    fn ask_for(
        &mut self,
        from: SocketAddr,
        ticket: Ticket,
        lobby: Option<Letters>,
        seat: Seat,
    ) -> Result<Letters, String> {
        let request = request(self.cookie(from), lobby, seat);
        match Packet::read(&self.send(from, ticket, request).unwrap().1) {
            Some((_, Packet::Accepted(code, ..))) => Ok(code),
            Some((_, Packet::Refused(text))) => Err(text.to_owned()),
            other => panic!("{other:?}"),
        }
    }

    fn destination(&mut self, from: SocketAddr, ticket: Ticket, guest: u32) -> Option<SocketAddr> {
        self.send(from, ticket, data(guest)).map(|(to, _)| to)
    }

    /// The milliseconds at which each of the waiting packets leaves.
    fn departures(&mut self) -> Vec<u128> {
        let mut times = Vec::new();
        while let Some(turn) = self.switch.next_turn() {
            while self.switch.poll_packet(turn, &mut Vec::new()).is_some() {
                times.push(turn.as_millis());
            }
        }
        times
    }
}

#[test]
fn a_cookie_is_good_for_one_address_and_a_short_time() {
    let (mut bench, _) = Bench::with_lobby(RelayConfig::default().timeout(Duration::MAX));
    let request = request(bench.cookie(at(3)), None, Seat::default());
    bench.send(at(4), [3; 8], request);
    bench.now += Duration::from_secs(121);
    bench.send(at(3), [3; 8], request);
    assert_eq!(bench.switch.stats(bench.now).lobbies, 1);
}

#[test]
fn a_new_address_is_forwarded_for_only_once_it_is_validated() {
    let (mut bench, code) = Bench::with_lobby(RelayConfig::default());
    assert_eq!(bench.destination(at(3), GUEST, 0), Some(at(3)));
    bench.send(at(3), GUEST, Packet::Leave(&[]));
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
    let Some((HOST, Packet::Data { guest, .. })) = Packet::read(&bytes) else {
        panic!("{bytes:?}");
    };
    assert_eq!((to, serial(guest)), (at(1), 1));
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
fn a_made_up_pass_does_not_tell_whether_a_lobby_has_a_code() {
    let (mut bench, code) = Bench::with_lobby(RelayConfig::default());
    let seat = Seat {
        pass: Some([1; 8]),
        ..seat([3; 8])
    };
    let answers = [code, *b"AAAAA"].map(|code| bench.ask_for(at(3), [3; 8], Some(code), seat));
    assert!(answers[0].is_err() && answers[0] == answers[1]);
}

#[test]
fn an_older_connection_does_not_take_its_seat_back() {
    let (mut bench, code) = Bench::with_lobby(RelayConfig::default());
    let newer = Seat {
        connection: 1,
        ..seat(GUEST)
    };
    assert_eq!(bench.ask_for(at(3), [3; 8], Some(code), newer), Ok(code));
    assert!(bench.ask(at(2), GUEST, Some(code)).is_err());
    assert_eq!(bench.destination(at(3), [3; 8], 0), Some(at(1)));
    assert_eq!(bench.switch.stats(bench.now).guests, 1);
}

#[test]
fn a_flooding_guest_is_paced_for_a_second_and_holds_up_nobody_else() {
    // A packet takes 100 ms of the guest's limit, and 25 ms of the lobby's.
    let config = RelayConfig::default().guest_bandwidth(80_000);
    let (mut bench, code) = Bench::with_lobby(config.lobby_bandwidth(320_000));
    bench.ask(at(3), [3; 8], Some(code)).unwrap();
    let at_once = (0..100).filter_map(|_| bench.destination(at(2), GUEST, 0));
    assert_eq!(at_once.count(), 1);
    assert_eq!(bench.destination(at(3), [3; 8], 0), Some(at(1)));
    assert_eq!(bench.destination(at(1), HOST, 1), Some(at(2)));
    assert_eq!(bench.departures(), Vec::from_iter((50..1000).step_by(100)));
    assert_eq!(bench.switch.stats(bench.now).throttled, 89);
}

#[test]
fn a_lobbys_limit_paces_its_guests_together() {
    let (mut bench, code) = Bench::with_lobby(RelayConfig::default().lobby_bandwidth(80_000));
    bench.ask(at(3), [3; 8], Some(code)).unwrap();
    let at_once = [1, 2, 1, 2].map(|guest| bench.destination(at(1), HOST, guest));
    assert_eq!(at_once, [Some(at(2)), None, None, None]);
    assert_eq!(bench.departures(), [50, 150, 250]);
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
        rest in prop_oneof![0..80usize, 1200..1240usize]
            .prop_flat_map(|length| prop::collection::vec(any::<u8>(), length)),
    ) {
        let (mut bench, _) = Bench::with_lobby(RelayConfig::default());
        let (bytes, mut out) = ([&[kind], &[ticket; 8][..], &rest].concat(), Vec::new());
        if let Some(to) = bench.switch.handle_packet(bench.now, at(9).into(), &bytes, &mut out) {
            prop_assert!(to.remote == at(9) && out.len() <= bytes.len());
        }
        let stats = bench.switch.stats(bench.now);
        prop_assert_eq!((stats.lobbies, stats.guests, stats.packets), (1, 1, 0));
    }
}
