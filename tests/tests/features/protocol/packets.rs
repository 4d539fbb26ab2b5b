//! Pins the bytes of every kind of packet. A change here needs a new protocol version.

use std::{collections::BTreeSet, fmt::Write};

use crate::support::market::{Market, SCENES, Script};
use crate::support::traffic::{SECOND, Serve, Tap, ms};
use tickwire::{
    Game,
    prelude::*,
    testing::{Direction, Line, Network, Packet, PacketKind, Sim},
    voice::Listeners,
};

/// Lists packets in hex under a heading, without the transport's own.
fn list(out: &mut String, heading: &str, packets: &[Packet]) {
    writeln!(out, "# {heading}").unwrap();
    for packet in packets.iter().filter(|p| p.kind != PacketKind::Transport) {
        let stream = packet.stream.map_or(String::new(), |n| format!(" {n}"));
        let mut label = format!("{:?} {:?}{stream}", packet.direction, packet.kind);
        for line in packet.bytes.chunks(24) {
            let hex: Vec<_> = line.iter().map(|byte| format!("{byte:02x}")).collect();
            writeln!(out, "{:16} {}", std::mem::take(&mut label), hex.join(" ")).unwrap();
        }
    }
    out.push('\n');
}

/// A packet's first byte, without the bit that announces options.
fn tag(packet: &Packet) -> Option<u8> {
    packet.bytes.first().map(|byte| byte & 0x7f)
}

fn transcript() -> (String, BTreeSet<u8>) {
    let (mut script, mut out, mut tags) = (Script::new(), String::new(), BTreeSet::new());
    for (heading, scene) in SCENES {
        let packets = script.play(scene);
        tags.extend(packets.iter().filter_map(tag));
        list(&mut out, heading, &packets);
    }
    assert_eq!(script.sim.clients[0].status(), Status::Joined);
    (out, tags)
}

#[test]
fn the_packets_of_a_session() {
    let (text, tags) = transcript();
    // The tag that is missing, 3, belongs to a farewell.
    assert_eq!(tags, [1, 2, 4, 5, 6, 7, 8, 16, 17].into());
    assert_eq!(text, transcript().0, "one seed gave two transcripts");
    insta::assert_snapshot!("session", text);
}

mod bivouac {
    use tickwire::prelude::*;

    #[net_game(schema = "packets_bivouac.toml")]
    pub struct Bivouac;

    #[net_entity]
    #[derive(Default)]
    pub struct Hiker {
        #[replicated(from = Owner)]
        pub waves: u8,
    }
}

/// A match's packets have a snapshot of their own. The secret of a ticket is random, so only its
/// length is pinned, and a long packet is shown by its start and its length.
#[test]
fn the_packets_of_writes_messages_layers_relevance_and_voice() {
    use bivouac::{Bivouac, Hiker};
    const FILLING: u8 = 0xab;
    let mut sim = Sim::dedicated(Bivouac, Config::default().seed(7).resume_grace(SECOND));
    sim.connect(Config::default());
    let (tap, mut out, mut tags) = (Tap::on(&sim.lines[0]), String::new(), BTreeSet::new());
    let mut scene = |sim: &mut Sim<Bivouac>, heading: &str| {
        (0..8).for_each(|_| sim.step());
        let mut packets = tap.take();
        // The later segments of a long message start with its filling.
        packets.retain(|it| !matches!(it.bytes[..], [] | [1 | 2 | 7 | 8 | FILLING, ..]));
        for packet in &mut packets {
            tags.extend(tag(packet));
            if packet.bytes[0] == 64 {
                packet.bytes[1..].fill(0);
            }
            if packet.bytes.len() > 48 {
                let length = (packet.bytes.len() as u32).to_be_bytes();
                packet.bytes.splice(20.., length);
            }
        }
        list(&mut out, heading, &packets);
    };
    scene(&mut sim, "a ticket");
    let (peer, other) = (sim.peer(0), sim.join(Link::perfect()));
    let hiker = sim.serve(|_, cx| cx.spawn_for(peer, Hiker::default()));
    let stranger = sim.spawn(Hiker::default());
    scene(&mut sim, "a peer and two spawns");
    sim.clients[0].with(hiker, |it, _| it.waves = 3).unwrap();
    scene(&mut sim, "an owner's write");

    for (kind, length) in [
        (MessageKind::Unreliable, 1500),
        (MessageKind::Reliable, 3),
        (MessageKind::Bulk, 70_000),
    ] {
        let bytes = vec![FILLING; length];
        sim.clients[0].send(To::Server, kind, &*bytes).unwrap();
        sim.server.send(To::Peer(peer), kind, bytes).unwrap();
        scene(&mut sim, &format!("a message each way: {kind:?}"));
    }
    sim.serve(|_, cx| {
        cx.load_layer(Layer::new("peak").at(Vec3::X * 2500.0));
        cx.switch_layer("peak", false);
        cx.unload_layer("peak");
    });
    scene(&mut sim, "a layer is loaded, switched and unloaded");
    for relevance in [Relevance::Pinned, Relevance::Withheld, Relevance::ByRules] {
        sim.serve(|_, cx| cx.set_relevance(peer, stranger, relevance));
        scene(&mut sim, &format!("relevance: {relevance:?}"));
    }
    sim.serve(|_, cx| cx.set_default_listeners(Listeners::everyone()));
    let speech = [48, 0x34, 0x12, 0, 0, 0, 2, 0xaa, 0xbb];
    sim.lines[other].inject(&Packet::datagram(Direction::Up, speech));
    scene(&mut sim, "another's voice");

    assert_eq!(
        tags,
        [4, 6, 8, 9, 10, 11, 12, 13, 14, 16, 17, 48, 64].into()
    );
    insta::assert_snapshot!("others", out);
}

#[net_game(schema = "packets_other.toml")]
struct Fair;

/// The first farewell, after the reliable packets that carry its detail.
fn ending(tap: &Tap) -> Vec<Packet> {
    let mut packets = tap.take();
    let end = packets.iter().position(|p| p.kind == PacketKind::Farewell);
    packets.truncate(end.expect("there was a farewell") + 1);
    let farewell = packets.pop().unwrap();
    packets.retain(|packet| packet.kind == PacketKind::Reliable);
    packets.retain(|packet| packet.direction == farewell.direction);
    packets.push(farewell);
    packets
}

/// Lists how a joined client's connection ends.
fn parting(out: &mut String, config: Config, reason: Reason, act: impl FnOnce(&mut Sim<Market>)) {
    let mut sim = Sim::dedicated(Market::default(), config);
    sim.join(Link::perfect());
    sim.run(ms(100));
    let tap = Tap::on(&sim.lines[0]);
    act(&mut sim);
    sim.run(SECOND);
    assert_eq!(
        sim.clients[0].status(),
        Status::Disconnected(reason.clone())
    );
    let mut packets = ending(&tap);
    if !matches!(reason, Reason::Kicked(_)) {
        packets.drain(..packets.len() - 1);
    }
    list(out, &format!("{:.40}", reason.to_string()), &packets);
}

/// Lists how a client of game `G` is refused, and returns why.
fn refusal<G: Game>(out: &mut String, server: Config, meddle: impl Fn(&Line) -> Tap) -> Reason {
    let network = Network::new(0);
    let mut host = network.host(Market::default(), server);
    host.update_at(network.now());
    let (mut client, line) = network.join::<G>(Config::default());
    let mut tap = Tap::on(&line);
    for step in 0..60 {
        let now = network.advance(ms(10));
        host.update_at(now);
        if step == 0 {
            tap = meddle(&line);
        }
        client.update_at(now);
    }
    let Status::Refused(reason) = client.status() else {
        panic!("the client is {:?}", client.status());
    };
    list(out, &format!("{:.60}", reason.to_string()), &ending(&tap));
    reason
}

#[test]
fn the_farewells_of_a_joined_client() {
    let (out, config) = (&mut String::new(), Config::default);
    parting(out, config(), Reason::Left, |sim| sim.clients[0].leave());
    parting(out, config(), Reason::ServerClosed, |sim| {
        sim.server.leave()
    });
    for text in ["rude".to_owned(), "so rude ".repeat(76)] {
        parting(out, config(), Reason::Kicked(text.clone()), |sim| {
            let peer = sim.peer(0);
            sim.serve(|_, cx| cx.kick(peer, text));
        });
    }
    parting(out, config().timeout(ms(300)), Reason::TimedOut, |sim| {
        for _ in 0..30 {
            sim.server.update_at(sim.network().advance(sim.frame));
        }
    });
    let unknown = Reason::Malformed("a packet is of no known kind".to_owned());
    for direction in [Direction::Up, Direction::Down] {
        parting(out, config(), unknown.clone(), |sim| {
            sim.lines[0].inject(&Packet::datagram(direction, [0xff]));
        });
    }
    let strict = config().calls_per_second(2);
    parting(out, strict, Reason::TooManyCalls, |sim| {
        sim.clients[0].with_client(|market, cx| (0..3).for_each(|_| market.wave(cx, None)));
    });
    parting(out, config().backlog_bytes(999), Reason::TooSlow, |sim| {
        sim.lines[0].set_link(Link::perfect().round_trip(ms(100)));
        sim.serve(|market, cx| market.mail(cx, vec!["x".repeat(60_000)]));
    });
    insta::assert_snapshot!("farewells", out);
}

#[test]
fn the_farewells_of_a_refused_client() {
    let (out, config) = (&mut String::new(), Config::default);
    let full = refusal::<Market>(out, config().max_clients(1), Tap::on);
    assert_eq!(full, Reason::ServerFull);

    let (client, server) = (String::new(), "mods".to_owned());
    let content = refusal::<Market>(out, config().content("mods"), Tap::on);
    assert_eq!(content, Reason::ContentMismatch { client, server });

    let schema = refusal::<Fair>(out, config(), Tap::on);
    assert!(matches!(schema, Reason::SchemaMismatch { .. }));

    let version = refusal::<Market>(out, config(), |line| {
        line.inject(&Packet::message(Direction::Up, 0, [1, 99, 0]));
        Tap::on(line)
    });
    assert!(matches!(
        version,
        Reason::VersionMismatch { client: 99, .. }
    ));
    insta::assert_snapshot!("refusals", out);
}
