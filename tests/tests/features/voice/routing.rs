//! Who is sent whose voice. None of it needs the `voice` feature, so the packets are written by hand.

use crate::support::square::{Person, Square, gather, place};
use proptest::{collection::vec, prelude::any, proptest};
use tickwire::{
    prelude::*,
    testing::{Direction, Packet, PacketKind, Sim},
    voice::Listeners,
};
use tickwire_tests::{SECOND, departures, ms, record};

const VOICE: u8 = 48;
const ENDS: u8 = 0x80;

fn row(places: &[f32], listeners: impl Into<Option<Listeners>>) -> Sim<Square> {
    let places: Vec<_> = places.iter().map(|&x| Vec3::X * x).collect();
    gather(&places, Link::perfect(), listeners.into())
}

/// Sends one frame of 30 bytes, numbered by the time.
fn say(sim: &Sim<Square>, client: usize, flags: u8) {
    let number = sim.network().now().as_millis() as u32 / 10;
    let bytes = [&[VOICE][..], &number.to_le_bytes(), &[flags, 30], &[7; 30]].concat();
    sim.lines[client].inject(&Packet::datagram(Direction::Up, bytes));
}

fn received(sim: &Sim<Square>) -> Vec<u64> {
    let bytes = |client: &Session<Square>| client.stats().unwrap().voice_bytes_received;
    sim.clients.iter().map(bytes).collect()
}

/// The clients who are sent anything when `speaker` says something.
fn audience(sim: &mut Sim<Square>, speaker: usize) -> Vec<usize> {
    let before = received(sim);
    say(sim, speaker, 0);
    sim.run(ms(100));
    let after = received(sim);
    let heard: Vec<_> = (0..before.len())
        .filter(|&n| after[n] > before[n])
        .collect();
    let peer = sim.peer(speaker);
    let foretold = sim.server.with_server(|_, cx| cx.listeners_of(peer));
    assert_eq!(foretold, Some(heard.iter().map(|&n| sim.peer(n)).collect()));
    heard
}

#[test]
fn by_default_nobody_is_sent_a_byte() {
    let mut sim = row(&[0.0, 1.0], None);
    assert!(audience(&mut sim, 0).is_empty());
    let stats = sim.server.peer_stats(sim.peer(0)).unwrap();
    assert_eq!(stats.voice_bytes_received, 37);
}

#[test]
fn earshot_follows_people_as_they_move() {
    let mut sim = row(
        &[0.0, 22.0, 22.01, -5.0],
        Listeners::everyone().within(22.0),
    );
    assert_eq!(audience(&mut sim, 0), [1, 3]);
    assert_eq!(audience(&mut sim, 2), [1]);
    place(&mut sim, 0, Vec3::X * 40.0);
    assert_eq!(audience(&mut sim, 0), [1, 2]);
}

#[test]
fn a_peer_who_is_nowhere_is_out_of_earshot() {
    let mut sim = row(&[0.0, 1.0], Listeners::everyone().within(22.0));
    let ghost = sim.join(Link::perfect());
    assert_eq!(audience(&mut sim, 0), [1]);
    assert!(audience(&mut sim, ghost).is_empty());
}

#[test]
fn a_speakers_own_listeners_replace_the_default_until_they_are_taken_away() {
    let mut sim = row(&[0.0, 1.0, 2.0, 50.0], Listeners::everyone());
    let peers = [0, 2, 3].map(|client| sim.peer(client));
    let set = |sim: &mut Sim<Square>, listeners: Option<Listeners>| {
        (sim.server).with_server(|_, cx| cx.set_listeners(peers[0], listeners));
        audience(sim, 0)
    };
    assert_eq!(set(&mut sim, Some(Listeners::only(peers))), [2, 3]);
    assert_eq!(set(&mut sim, Some(Listeners::only(peers).within(9.0))), [2]);
    assert!(set(&mut sim, Some(Listeners::nobody())).is_empty());
    assert_eq!(audience(&mut sim, 1), [0, 2, 3]);
    assert_eq!(set(&mut sim, None), [1, 2, 3]);
}

#[test]
fn routes_outlast_a_change_of_scene_and_every_entity() {
    let mut sim = row(&[0.0, 1.0, 2.0], Listeners::everyone());
    let (speaker, listener) = (sim.peer(0), sim.peer(2));
    sim.server.with_server(|_, cx| {
        cx.set_listeners(speaker, Listeners::only([listener]));
        cx.despawn_all::<Person>();
        cx.load_scene(["cellar"]);
    });
    assert_eq!(audience(&mut sim, 0), [2]);
    assert_eq!(audience(&mut sim, 1), [0, 2]);
}

#[test]
fn the_connection_names_the_speaker_and_everyone_knows_who_is_talking() {
    let mut sim = row(&[0.0, 1.0, 50.0], Listeners::everyone().within(22.0));
    let talking = |sim: &Sim<Square>| {
        [&sim.server, &sim.clients[0], &sim.clients[2]].map(|net| net.world().talking())
    };
    let (speaker, nobody) = (vec![sim.peer(1)], [vec![], vec![], vec![]]);
    say(&sim, 1, 0);
    sim.run(ms(50));
    assert_eq!(talking(&sim), [speaker.clone(), speaker, vec![]]);
    say(&sim, 1, ENDS);
    sim.run(ms(50));
    assert_eq!(talking(&sim), nobody);

    say(&sim, 1, 0);
    sim.run(ms(350));
    assert_eq!(talking(&sim), nobody, "the ending was lost");
}

/// A change here needs a new protocol version.
#[test]
fn the_bytes_of_a_forwarded_datagram() {
    let mut sim = row(&[0.0, 1.0], Listeners::everyone());
    let heard = record(&sim.lines[0], |packet| packet.kind == PacketKind::Voice);
    let run = [0x34, 0x12, 0, 0, ENDS | 1, 2, 0xaa, 0xbb, 0, 1, 0xcc];
    sim.lines[1].inject(&Packet::datagram(
        Direction::Up,
        [&[VOICE][..], &run].concat(),
    ));
    sim.run(ms(50));
    let forwarded = [&[VOICE, 2, 0, 0, 0][..], &run].concat();
    assert_eq!(heard.take(), [Packet::datagram(Direction::Down, forwarded)]);
}

#[test]
fn a_flood_is_cut_to_the_rate_and_others_are_still_heard() {
    let mut sim = row(&[0.0, 1.0, 2.0], Listeners::everyone());
    let end = sim.network().now() + 4 * SECOND;
    while sim.network().now() < end {
        (0..50).for_each(|_| say(&sim, 0, 0));
        say(&sim, 1, 0);
        sim.step();
    }
    sim.run(ms(100));
    let stats = [0, 1].map(|client| sim.server.peer_stats(sim.peer(client)).unwrap());
    // Four seconds and a burst of one, at 24,000 bytes. Each datagram counts for 76, and leaves as 41.
    let passed = received(&sim)[1] / 41;
    assert!((1_500..=5 * 24_000 / 76).contains(&passed), "{passed}");
    assert_eq!(stats[0].voice_dropped, 240 * 50 - passed);
    assert_eq!((stats[1].voice_dropped, received(&sim)[0]), (0, 240 * 41));
}

#[test]
fn the_rate_can_be_set() {
    for (rate, dropped) in [(760, 990), (0, 0)] {
        let mut sim = Sim::dedicated(Square {}, Config::default().voice_bytes_per_second(rate));
        sim.join(Link::perfect());
        (0..1000).for_each(|_| say(&sim, 0, 0));
        sim.run(ms(30));
        let stats = sim.server.peer_stats(sim.peer(0)).unwrap();
        assert_eq!(stats.voice_dropped, dropped);
    }
}

#[test]
fn a_kicked_speaker_is_not_forwarded() {
    let mut sim = row(&[0.0, 1.0], Listeners::everyone());
    let speaker = sim.peer(0);
    sim.server.with_server(|_, cx| cx.kick(speaker, "hush"));
    say(&sim, 0, 0);
    sim.run(ms(100));
    assert_eq!(received(&sim)[1], 0);
}

#[test]
fn a_far_voice_changes_nothing_that_a_client_is_sent() {
    let packets = |is_far_voice_talking: bool| {
        let mut sim = row(&[0.0, 5.0, 90.0, 95.0], Listeners::everyone().within(22.0));
        let sent = record(&sim.lines[0], |packet| packet.direction == Direction::Down);
        for _ in 0..120 {
            say(&sim, 1, 0);
            if is_far_voice_talking {
                say(&sim, 2, 0);
            }
            sim.step();
        }
        assert_eq!(received(&sim)[3] > 0, is_far_voice_talking);
        sent.take()
    };
    let quiet = packets(false);
    assert!(quiet.iter().any(|packet| packet.kind == PacketKind::Voice));
    assert_eq!(quiet, packets(true));
}

#[test]
fn broken_framing_ends_its_sender_and_reaches_nobody() {
    let header = [VOICE, 0, 0, 0, 0];
    let datagram = |rest: &[u8]| Packet::datagram(Direction::Up, [&header, rest].concat());
    for packet in [
        Packet::datagram(Direction::Up, [VOICE]),
        datagram(&[0]),
        datagram(&[0, 2, 7]),
        datagram(&[2, 1, 7]),
        datagram(&[0; 10]),
        datagram(&[&[0, 121][..], &[7; 121]].concat()),
        Packet::message(Direction::Up, 0, [&header[..], &[0, 1, 7]].concat()),
    ] {
        let mut sim = row(&[0.0, 1.0], Listeners::everyone());
        sim.lines[0].inject(&packet);
        sim.run(ms(100));
        let left = departures(&mut sim.server);
        assert!(
            matches!(left[..], [(_, Some(Reason::Malformed(_)))]),
            "{packet:?}"
        );
        assert_eq!(
            (sim.clients[1].status(), received(&sim)[1]),
            (Status::Joined, 0)
        );
    }
}

proptest! {
    #![proptest_config(crate::support::seeded::seeded(256))]

    #[test]
    fn no_bytes_harm_a_listener_or_panic_a_client(bytes in vec(0..4_u8, 0..16), first in any::<u8>()) {
        let mut sim = row(&[0.0, 1.0, 2.0], Listeners::everyone());
        let bytes = [&[VOICE, first][..], &bytes].concat();
        sim.lines[0].inject(&Packet::datagram(Direction::Up, bytes.clone()));
        sim.lines[2].inject(&Packet::datagram(Direction::Down, bytes));
        sim.run(ms(50));
        assert_eq!(sim.clients[1].status(), Status::Joined);
    }
}

#[test]
fn voice_counts_among_the_bytes_sent() {
    let mut sim = row(&[0.0, 1.0], Listeners::everyone());
    let sent = |sim: &Sim<Square>| sim.server.peer_stats(sim.peer(1)).unwrap().bytes_sent;
    let (before, tap) = (
        sent(&sim),
        record(&sim.lines[1], |it| it.direction == Direction::Down),
    );
    assert_eq!(audience(&mut sim, 0), [1]);
    let on_the_line: usize = tap.take().iter().map(|it| it.bytes.len()).sum();
    assert_eq!(sent(&sim) - before, on_the_line as u64);
}
