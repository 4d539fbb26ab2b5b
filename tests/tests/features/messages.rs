//! Raw and bulk messages, to the server and between players.

mod relayed;

use std::collections::BTreeMap;

use tickwire::{
    Bare, SendError,
    prelude::*,
    testing::{Direction, Packet, Sim, Verdict},
};
use tickwire_tests::{
    NONE, SECOND, departures, ms, notes, on_server, server_notes, spawn, spawn_for,
};

use MessageKind::{Bulk, Reliable, Unreliable};

const MIB: usize = 1 << 20;

#[net_game(schema = "messages.toml")]
struct Office;

#[net_game]
impl Office {
    #[on(message)]
    fn read(&mut self, cx: &mut Cx<Self>, message: &Message) {
        assert!(message.bytes() == pattern(message.bytes().len()));
        cx.emit(format!("{} bytes", message.bytes().len()));
    }

    #[rpc(to = Observers)]
    fn tell(&mut self, cx: &mut ClientCx<Self>, text: String) {
        cx.emit(text);
    }

    #[rpc(to = Observers, channel = Side)]
    fn mutter(&mut self, cx: &mut ClientCx<Self>, text: String) {
        cx.emit(text);
    }

    #[rpc(to = Server, require_owner = false)]
    fn report(&mut self, cx: &mut ServerCx<Self>, text: String) {
        cx.emit(text);
    }
}

#[net_entity]
#[derive(Default)]
struct Desk {
    #[replicated]
    papers: u32,
}

#[net_entity]
impl Desk {
    #[rpc(to = Observers)]
    fn collapse(&mut self, cx: &mut ClientCx<Self>) {
        cx.emit("collapse".to_owned());
    }

    #[on(despawn)]
    fn removed(&mut self, cx: &mut ClientCx<Self>) {
        cx.emit("despawn".to_owned());
    }
}

fn pattern(length: usize) -> Vec<u8> {
    (0..length).map(|n| (n ^ n >> 8 ^ n >> 16) as u8).collect()
}

fn slow(bits_per_second: u64) -> Link {
    Link::perfect()
        .round_trip(ms(50))
        .bandwidth(bits_per_second)
}

fn mail(session: &mut Session<Bare>) -> Vec<(Option<u32>, Vec<u8>)> {
    let open = |it: Message| (it.sender().map(PeerId::get), it.bytes().to_vec());
    session.messages().map(open).collect()
}

#[test]
fn a_message_reaches_the_server_one_player_or_all_others_with_its_true_sender() {
    for kind in [Unreliable, Reliable, Bulk] {
        let mut sim = Sim::new(Bare, 3, Link::perfect().round_trip(ms(50)));
        sim.run(SECOND);
        let third = sim.peer(2);
        for (to, text) in [(To::Server, "s"), (To::Peer(third), "p"), (To::All, "a")] {
            sim.clients[0].send(to, kind, text).unwrap();
        }
        sim.run(SECOND);
        sim.server.send(To::All, kind, "").unwrap();
        sim.run(SECOND);
        let (from_first, from_server) = (|text: &str| (Some(1), text.into()), (None, vec![]));
        assert_eq!(mail(&mut sim.server), [from_first("s")]);
        assert_eq!(
            mail(&mut sim.clients[0]),
            std::slice::from_ref(&from_server)
        );
        assert_eq!(
            mail(&mut sim.clients[1]),
            [from_first("a"), from_server.clone()]
        );
        assert_eq!(
            mail(&mut sim.clients[2]),
            [from_first("p"), from_first("a"), from_server]
        );
    }
}

#[test]
fn a_host_gets_the_servers_messages_and_its_players() {
    let mut sim = Sim::hosted(Bare, Config::default());
    sim.join(Link::perfect());
    let guest = sim.peer(0).get();
    sim.clients[0].send(To::Server, Reliable, "s").unwrap();
    sim.clients[0].send(To::All, Reliable, "a").unwrap();
    sim.server.send(To::All, Reliable, "h").unwrap();
    sim.run(SECOND);
    assert_eq!(
        mail(&mut sim.server),
        [(Some(guest), "s".into()), (Some(guest), "a".into())]
    );
    assert_eq!(
        mail(&mut sim.clients[0]),
        [(sim.server.local_peer().map(PeerId::get), "h".into())]
    );
}

#[test]
fn the_largest_message_of_each_kind_arrives_and_one_byte_more_is_an_error() {
    for (kind, limit) in [(Unreliable, MIB / 2), (Reliable, MIB / 2), (Bulk, 16 * MIB)] {
        let mut sim = Sim::new(Bare, 2, Link::perfect().round_trip(ms(20)));
        sim.run(SECOND);
        let too_large = Err(SendError::TooLarge {
            bytes: limit + 1,
            limit,
        });
        assert_eq!(
            sim.clients[0].send(To::All, kind, vec![0; limit + 1]),
            too_large
        );
        assert_eq!(
            sim.server.send(To::All, kind, vec![0; limit + 1]),
            too_large
        );
        sim.clients[0].send(To::All, kind, pattern(limit)).unwrap();
        sim.run(20 * SECOND);
        assert!(mail(&mut sim.clients[1]) == [(Some(1), pattern(limit))]);
    }
}

#[test]
fn reliable_messages_arrive_once_and_in_order_on_a_bad_link() {
    let mut sim = Sim::new(Bare, 1, Link::bad());
    sim.join(Link::bad());
    let sent: Vec<_> = (0..200).map(|n| (Some(1), pattern(n * n))).collect();
    for (_, bytes) in &sent {
        sim.clients[0]
            .send(To::All, Reliable, bytes.clone())
            .unwrap();
        sim.step();
    }
    sim.run(40 * SECOND);
    assert!(mail(&mut sim.clients[1]) == sent);
}

#[test]
fn unreliable_messages_arrive_whole_and_at_most_once() {
    let mut sim = Sim::new(Bare, 1, Link::bad().duplicates(0.3));
    let mut counts = BTreeMap::new();
    for length in (0..300).map(|n| n * 13) {
        sim.server
            .send(To::All, Unreliable, pattern(length))
            .unwrap();
        sim.step();
    }
    sim.run(SECOND);
    for (_, bytes) in mail(&mut sim.clients[0]) {
        assert_eq!(bytes, pattern(bytes.len()));
        *counts.entry(bytes.len()).or_insert(0) += 1;
    }
    assert!((180..290).contains(&counts.len()), "{}", counts.len());
    assert!(counts.values().all(|&count| count == 1));
}

#[test]
fn a_serde_value_travels_and_foreign_bytes_do_not_decode() {
    let mut sim = Sim::new(Bare, 1, Link::perfect());
    let value = BTreeMap::from([("map".to_owned(), vec![1.5_f32; 100_000])]);
    sim.server.send_value(To::All, Bulk, &value).unwrap();
    sim.server.send(To::All, Bulk, [0xff; 10]).unwrap();
    sim.run(2 * SECOND);
    let decoded: Vec<_> = sim.clients[0]
        .messages()
        .map(|it| it.decode().ok())
        .collect();
    assert!(decoded == [Some(value), None]);
    let too_large = sim.server.send_value(To::All, Reliable, &"x".repeat(MIB));
    assert!(matches!(too_large, Err(SendError::TooLarge { .. })));
}

#[test]
fn sending_to_nobody_or_with_no_connection_is_an_error() {
    let mut sim = Sim::new(Bare, 2, Link::perfect());
    let gone = sim.peer(1);
    sim.clients[1].leave();
    sim.run(SECOND);
    let joining = sim.connect(Config::default());
    assert_eq!(
        sim.clients[0].send(To::Peer(gone), Reliable, ""),
        Err(SendError::NoRecipient)
    );
    assert_eq!(
        sim.server.send(To::Server, Reliable, ""),
        Err(SendError::NoRecipient)
    );
    for client in [1, joining] {
        assert_eq!(
            sim.clients[client].send(To::Server, Reliable, ""),
            Err(SendError::NotConnected)
        );
    }
}

#[test]
fn a_server_can_forbid_messages_between_players() {
    let mut sim = Sim::dedicated(Bare, Config::default().peer_messages(false));
    sim.join(Link::perfect());
    sim.join(Link::perfect());
    sim.clients[0].send(To::All, Reliable, "psst").unwrap();
    sim.clients[0].send(To::Server, Reliable, "hello").unwrap();
    sim.run(SECOND);
    assert_eq!(
        (mail(&mut sim.clients[1]).len(), mail(&mut sim.server).len()),
        (0, 1)
    );
    assert_eq!(sim.server.peer_stats(sim.peer(0)).unwrap().calls_refused, 1);
}

#[test]
fn a_bulk_message_holds_back_later_calls_and_nothing_else() {
    let mut sim = Sim::new(Office, 1, slow(4_000_000).loss(0.02));
    let peer = sim.peer(0);
    let own = spawn_for(&mut sim.server, peer, Desk::default());
    sim.run(SECOND);
    sim.server.with_server(|office, cx| {
        office.tell(cx, "before".to_owned());
        cx.send(To::All, Bulk, pattern(2 * MIB)).unwrap();
        office.tell(cx, "between".to_owned());
        cx.send(To::All, Bulk, pattern(10)).unwrap();
        office.mutter(cx, "aside".to_owned());
    });
    on_server(&mut sim.server, own, |desk, cx| {
        desk.collapse(cx);
        cx.despawn(own);
    });
    let new = spawn(&mut sim.server, Desk::default());
    sim.run(SECOND / 2);
    on_server(&mut sim.server, new, |desk, _| desk.papers = 7);
    sim.run(SECOND);
    assert_eq!(notes(&mut sim.clients[0]), ["before", "aside"]);
    assert_eq!(sim.clients[0].get(new).unwrap().papers, 7);

    sim.run(10 * SECOND);
    assert_eq!(
        notes(&mut sim.clients[0]),
        [
            "2097152 bytes",
            "between",
            "10 bytes",
            "collapse",
            "despawn"
        ]
    );
    sim.server
        .with_server(|office, cx| office.tell(cx, "after".to_owned()));
    sim.run(ms(300));
    assert_eq!(notes(&mut sim.clients[0]), ["after"]);
}

#[test]
fn a_clients_bulk_message_keeps_its_place_among_its_calls() {
    let mut sim = Sim::new(Office, 1, Link::bad());
    sim.clients[0].with_client(|office, cx| {
        for length in [300_000, 0] {
            office.report(cx, format!("before {length}"));
            cx.send(To::Server, Bulk, pattern(length)).unwrap();
        }
        office.report(cx, "after".to_owned());
    });
    sim.run(20 * SECOND);
    assert_eq!(
        server_notes(&mut sim.server),
        [
            "before 300000",
            "300000 bytes",
            "before 0",
            "0 bytes",
            "after"
        ]
    );
}

#[test]
fn both_ends_can_read_the_progress_of_a_bulk_message() {
    let mut sim = Sim::new(Office, 1, slow(8_000_000));
    sim.server.send(To::All, Bulk, pattern(4 * MIB)).unwrap();
    let mut fractions = [Vec::new(), Vec::new()];
    for _ in 0..60 {
        sim.run(ms(100));
        for (end, session) in [&sim.server, &sim.clients[0]].into_iter().enumerate() {
            for transfer in session.transfers() {
                assert_eq!(
                    (transfer.sender, transfer.to),
                    (None, To::Peer(sim.peer(0)))
                );
                assert_eq!(
                    (transfer.is_incoming, transfer.progress.total),
                    (end == 1, 4 * MIB)
                );
                fractions[end].push(transfer.progress.fraction());
            }
        }
    }
    for seen in fractions {
        assert!(seen.len() > 30 && seen.is_sorted() && seen[0] < 0.1 && seen[seen.len() - 1] > 0.9);
    }
    assert_eq!(
        sim.server
            .transfers()
            .chain(sim.clients[0].transfers())
            .count(),
        0
    );
    assert_eq!(notes(&mut sim.clients[0]), ["4194304 bytes"]);
}

#[test]
fn a_sender_is_pushed_back_to_the_pace_of_its_slowest_recipient() {
    let mut sim = Sim::new(Bare, 1, Link::perfect());
    sim.join(slow(16_000_000));
    sim.run(SECOND);
    let (mut sent, mut received) = (0, 0);
    for _ in 0..600 {
        match sim.clients[0].send(To::All, Bulk, vec![0; MIB]) {
            Ok(()) => sent += 1,
            Err(error) => assert_eq!(error, SendError::Busy),
        }
        sim.step();
        received += sim.clients[1].messages().count();
        assert!(sent - received <= 18);
    }
    assert!(received > 12, "{received}");
    sim.run(15 * SECOND);
    assert_eq!(received + sim.clients[1].messages().count(), sent);
    assert_eq!(departures(&mut sim.server), []);
    assert_eq!(
        sim.clients[0].send(To::Server, Bulk, vec![0; 16 * MIB]),
        Ok(())
    );
}

#[test]
fn a_server_sends_to_all_or_to_none_when_one_recipient_is_busy() {
    let mut sim = Sim::new(Bare, 2, Link::perfect());
    let second = To::Peer(sim.peer(1));
    sim.server.send(second, Bulk, vec![0; 16 * MIB]).unwrap();
    assert_eq!(
        sim.server.send(To::All, Bulk, vec![0; 2 * MIB]),
        Err(SendError::Busy)
    );
    sim.run(10 * SECOND);
    assert_eq!(sim.clients[0].messages().count(), 0);
    assert_eq!(sim.server.send(To::All, Bulk, vec![0; 2 * MIB]), Ok(()));
}

#[test]
fn a_recipient_that_takes_nothing_is_dropped_and_frees_the_sender() {
    let mut sim = Sim::new(Office, 2, Link::perfect());
    sim.run(SECOND);
    let is_reliable_down = |it: &Packet| it.direction == Direction::Down && it.stream.is_some();
    sim.lines[1].filter(move |it| {
        if is_reliable_down(it) {
            Verdict::Drop
        } else {
            Verdict::Pass
        }
    });
    sim.clients[0]
        .send(To::All, Bulk, pattern(16 * MIB))
        .unwrap();
    let slow_peer = sim.peer(1);
    sim.run(20 * SECOND);
    assert_eq!(
        departures(&mut sim.server),
        [(slow_peer, Some(Reason::TooSlow))]
    );
    assert_eq!(notes(&mut sim.clients[1]), NONE);
    assert_eq!(
        sim.clients[0].send(To::All, Bulk, vec![0; 16 * MIB]),
        Ok(())
    );
}

#[test]
fn messages_sent_before_leaving_or_kicking_arrive() {
    let mut sim = Sim::new(Bare, 1, Link::bad());
    sim.join(Link::bad());
    let kicked = sim.peer(1);
    sim.clients[0].send(To::Server, Reliable, "bye").unwrap();
    sim.clients[0].leave();
    sim.server.with_server(|_, cx| {
        cx.send(To::Peer(kicked), Bulk, "why").unwrap();
        cx.kick(kicked, "");
    });
    sim.run(5 * SECOND);
    assert_eq!(mail(&mut sim.server), [(Some(1), "bye".into())]);
    assert_eq!(mail(&mut sim.clients[1]), [(None, "why".into())]);
}

#[test]
fn damaged_message_packets_drop_their_sender_and_nobody_else() {
    let mut sim = Sim::new(Bare, 1, Link::perfect());
    let mut state = 7_u64;
    for round in 0..300_usize {
        let client = sim.join(Link::perfect());
        let mut bytes = vec![9 + (round % 6) as u8];
        bytes.extend((0..round % 23).map(|_| {
            state = state
                .wrapping_mul(6_364_136_223_846_793_005)
                .wrapping_add(1);
            (state >> 56) as u8
        }));
        sim.lines[client].inject(&match round / 6 % 4 {
            0 => Packet::datagram(Direction::Up, bytes),
            n => Packet::message(Direction::Up, [0, 4, 5][n - 1], bytes),
        });
        sim.run(ms(50));
        sim.clients.pop();
        sim.lines.pop();
    }
    let malformed = |it: &(PeerId, Option<Reason>)| matches!(it.1, Some(Reason::Malformed(_)));
    assert!(
        departures(&mut sim.server)
            .into_iter()
            .filter(malformed)
            .count()
            > 250
    );
    assert_eq!(sim.clients[0].status(), Status::Joined);
}

#[test]
fn a_sequenced_message_never_comes_after_a_later_one_of_its_sender() {
    for kind in [MessageKind::Sequenced, MessageKind::Unreliable] {
        let mut sim = Sim::new(Bare, 3, Link::perfect().reordering(0.2).duplicates(0.1));
        let mut heard = BTreeMap::<_, Vec<u8>>::new();
        for number in 0..200_u8 {
            for sender in [0, 1] {
                let bytes = vec![number; if number % 5 == 0 { 2500 } else { 1 }];
                sim.clients[sender].send(To::All, kind, bytes).unwrap();
            }
            sim.step();
            for message in sim.clients[2].messages() {
                assert_eq!(message.kind(), kind);
                heard
                    .entry(message.sender())
                    .or_default()
                    .push(message.bytes()[0]);
            }
        }
        assert_eq!(heard.len(), 2);
        for numbers in heard.values() {
            assert!(numbers.len() > 100, "{numbers:?}");
            assert_eq!(
                numbers.is_sorted_by(|a, b| a < b),
                kind == MessageKind::Sequenced
            );
        }
    }
}
