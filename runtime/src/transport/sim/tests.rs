use super::*;
use crate::transport::{
    CloseReason,
    conformance::{LIMITS, Pair, Side, disconnect, ms},
    inbox::MAX_WAITING_DATAGRAMS,
};

const STEP: Duration = Duration::from_millis(10);

fn pair_on(network: &SimNetwork, link: Link) -> Pair {
    let mut now = Duration::ZERO;
    Pair {
        server: Side::new(network.listen(LIMITS)),
        client: Side::new(network.connect(link, LIMITS).0),
        clock: Box::new(move || {
            now += STEP;
            now
        }),
    }
}

fn connect(link: Link) -> Pair {
    pair_on(&SimNetwork::new(1), link)
}

fn open(link: Link) -> (SimNetwork, Pair, ConnectionId) {
    let network = SimNetwork::new(1);
    let pair = pair_on(&network, link).opened();
    let id = pair.client.id.unwrap();
    assert_eq!(pair.server.id, Some(id));
    (network, pair, id)
}

crate::conformance_tests!(connect);

#[test]
fn a_perfect_link_carries_any_volume_in_no_time() {
    let (_, mut pair, _) = open(Link::perfect());
    (0..5000).for_each(|_| pair.server.datagram(&[1; 1000]));
    (0..50).for_each(|_| pair.server.message(0, &[2; 100_000]));
    pair.step();
    assert_eq!(pair.client.datagrams.len(), 5000);
    assert_eq!(pair.client.messages.len(), 50);
    assert_eq!(pair.server.backlog(), 0);
}

#[test]
fn the_seed_decides_the_run() {
    let run = |seed| {
        let mut pair = pair_on(&SimNetwork::new(seed), Link::bad()).opened();
        for n in 0..200 {
            pair.server.datagram(&[n]);
            pair.server.message(n % 3, &[n]);
            pair.step();
        }
        (pair.client.datagrams, pair.client.messages)
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}

#[test]
fn everything_gets_through_ninety_percent_loss() {
    for seed in 0..20 {
        let link = Link::perfect().round_trip(ms(50)).loss(0.9);
        let mut pair = pair_on(&SimNetwork::new(seed), link).opened();
        (0..50).for_each(|n| pair.client.message(0, &[n; 3000]));
        pair.until(|pair| pair.server.messages.len() == 50);
        pair.client.close(b"bye");
        pair.client.drop_transport();
        assert_eq!(pair.server_closed(), disconnect(b"bye"));
    }
}

#[test]
fn a_bulk_message_fills_a_bottleneck_and_leaves_datagrams_fresh() {
    let link = Link::perfect().round_trip(ms(100)).loss(0.02);
    let (_, mut pair, _) = open(link.bandwidth(5_000_000));
    pair.server.message(1, &vec![0; LIMITS.message_bytes]);
    let (mut step, mut waits) = (0u32, Vec::new());
    let took = pair.until(|pair| {
        step += 1;
        pair.server.datagram(&step.to_le_bytes());
        for (bytes, _) in pair.client.datagrams.drain(..) {
            waits.push(STEP * (step - u32::from_le_bytes(bytes.try_into().unwrap())));
        }
        !pair.client.messages.is_empty()
    });
    assert!(took < ms(10_000), "{took:?}");
    assert!(waits[200..].iter().all(|&wait| wait < ms(200)), "{waits:?}");
}

#[test]
fn a_driven_network_ignores_the_clocks_of_its_ends_and_ages_are_exact() {
    let network = SimNetwork::driven(1);
    let mut pair = pair_on(&network, Link::perfect().round_trip(ms(14)));
    pair.wait(ms(1000));
    assert_eq!(pair.server.id, None);
    network.advance(ms(20));
    pair.step();
    pair.server.datagram(b"x");
    pair.step();
    network.advance(ms(30));
    pair.step();
    assert_eq!(pair.client.datagrams, [(b"x".to_vec(), ms(3))]);
}

#[test]
fn nothing_answers_without_a_listener() {
    let network = SimNetwork::new(1);
    drop(network.listen(LIMITS));
    let (mut client, _) = network.connect(Link::perfect(), LIMITS);
    assert!(client.poll(ms(60_000)).is_none());
    let _server = network.listen(LIMITS);
    assert!(matches!(
        client.poll(ms(61_000)),
        Some((_, Incoming::Opened))
    ));
}

#[test]
fn a_held_message_stops_its_own_stream_until_it_is_released() {
    let (network, mut pair, id) = open(Link::perfect());
    let hold = |packet: &SimPacket| match (packet.direction, packet.carries, packet.bytes) {
        (Direction::Down, Carries::Stream(0), b"first") => Verdict::Hold,
        _ => Verdict::Pass,
    };
    network.set_filter(id, Some(Box::new(hold)));
    pair.server.message(0, b"first");
    pair.server.message(0, b"second");
    pair.server.message(1, b"other");
    pair.wait(ms(5000));
    assert_eq!(pair.client.messages, [(1, b"other".to_vec())]);
    network.release(id);
    pair.step();
    assert_eq!(
        pair.client.messages[1..],
        [(0, b"first".to_vec()), (0, b"second".to_vec())]
    );
}

#[test]
fn a_lost_close_is_repeated_after_its_sender_is_dropped() {
    let (network, mut pair, id) = open(Link::perfect());
    let mut first = true;
    let filter = move |packet: &SimPacket| {
        let lose = packet.carries == Carries::Close && std::mem::take(&mut first);
        if lose { Verdict::Drop } else { Verdict::Pass }
    };
    network.set_filter(id, Some(Box::new(filter)));
    pair.server.close(b"kicked");
    pair.server.drop_transport();
    assert!(pair.until(|pair| pair.client.close_reason.is_some()) > Duration::ZERO);
    assert_eq!(pair.client.close_reason, Some(disconnect(b"kicked")));
    assert!(network.lock().connection(id).is_none());
}

#[test]
fn a_cut_link_resumes_when_it_is_mended() {
    let (network, mut pair, id) = open(Link::perfect());
    network.set_link(id, Link::perfect().loss(1.0));
    pair.client.message(0, b"patient");
    pair.wait(ms(60_000));
    assert_eq!(pair.client.backlog(), 7);
    network.set_link(id, Link::perfect());
    assert!(pair.until(|pair| pair.server.messages.len() == 1) <= ms(200));
}

#[test]
fn injected_input_meets_the_same_limits() {
    let (network, mut pair, id) = open(Link::perfect());
    network.inject(id, Direction::Up, Some(1), b"forged");
    network.inject(id, Direction::Up, None, &[0; MAX_DATAGRAM + 1]);
    pair.step();
    assert_eq!(pair.server.messages, [(1, b"forged".to_vec())]);
    assert!(matches!(
        pair.server.close_reason,
        Some(CloseReason::Violation(_))
    ));
}

#[test]
fn a_slow_reader_keeps_only_the_newest_datagrams() {
    let (_, mut pair, _) = open(Link::perfect());
    pair.client.is_paused = true;
    for round in 0..30 {
        (0..100).for_each(|_| pair.server.datagram(&[round]));
        pair.step();
    }
    pair.client.is_paused = false;
    pair.step();
    assert_eq!(pair.client.datagrams.len(), MAX_WAITING_DATAGRAMS);
    assert_eq!(pair.client.datagrams[0].0, [19]);
}
