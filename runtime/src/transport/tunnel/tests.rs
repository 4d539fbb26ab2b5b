use super::*;
use crate::transport::{
    Incoming,
    conformance::{LIMITS, ms},
    reliable::Outgoing,
};

/// Has a client send one datagram, with each packet put through `relay`. Gives what the server got.
fn play(relay: impl Fn(Vec<u8>) -> Vec<Vec<u8>>) -> Vec<Incoming> {
    let key = StaticKey::derive(b"a secret");
    let expected = key.fingerprint;
    let judge = move |it| {
        (it == expected)
            .then_some(())
            .ok_or(CloseReason::OtherServer)
    };
    let mut client = Tunnel::client(Box::new(judge), LIMITS, 1, ms(0)).unwrap();
    let (mut server, mut events) = (Tunnel::server(key, LIMITS, 2, ms(0)), Vec::new());
    for step in 0..20 {
        let now = ms(step * 10);
        if step == 10 {
            client
                .end
                .send(Outgoing::Datagram(b"attack at dawn".to_vec()));
        }
        client.poll(now, |it| {
            relay(it).into_iter().for_each(|it| server.receive(now, it))
        });
        server.poll(now, |it| {
            relay(it).into_iter().for_each(|it| client.receive(now, it))
        });
        events.extend(std::iter::from_fn(|| server.end.poll_event(now)));
    }
    events
}

#[test]
fn whoever_carries_it_can_neither_read_nor_repeat_nor_change_a_packet() {
    let events = play(|packet| {
        assert!(!packet.windows(4).any(|it| it == b"dawn"));
        // A hello is not authenticated, so a changed one would only spoil the handshake.
        let changed = (0..packet.len()).filter(|_| !is_hello(&packet)).map(|at| {
            let mut changed = packet.clone();
            changed[at] ^= 4;
            changed
        });
        changed.chain([packet.clone(), packet.clone()]).collect()
    });
    assert!(
        matches!(&events[..], [Incoming::Opened, Incoming::Datagram { bytes, .. }] if bytes == b"attack at dawn"),
        "{events:?}"
    );
}
