use std::{
    net::{Ipv6Addr, UdpSocket},
    time::Instant,
};

use super::*;
use crate::transport::{
    Conditions, LobbyState, MAX_DATAGRAM, Relays,
    conformance::{Clock, LIMITS, Pair, Side, disconnect, ms},
    lock,
};

const STEP: Duration = Duration::from_millis(2);

fn real_time() -> Clock {
    let start = Instant::now();
    Box::new(move || {
        std::thread::sleep(STEP);
        start.elapsed()
    })
}

fn reception() -> Reception {
    Reception {
        certificate: Certificate::self_signed().unwrap(),
        connections_per_address: 0,
        caps_loopback: false,
        transports: TransportKind::CHOICES.to_vec(),
        #[cfg(web)]
        origins: Origins::default(),
    }
}

fn listen(link: Link) -> QuicTransport {
    listen_at("127.0.0.1:0", link).unwrap()
}

fn listen_at(address: &str, link: Link) -> io::Result<QuicTransport> {
    QuicTransport::listen(address, &reception(), LIMITS, link, 1)
}

fn route(address: &str) -> Result<Route, String> {
    Route::parse(address, &Relays::default(), None)
}

fn client(address: &str, link: Link) -> Side {
    client_by(TransportKind::Quic, address, link)
}

fn client_by(kind: TransportKind, address: &str, link: Link) -> Side {
    Side::new(
        QuicTransport::connect(
            Worker::new().unwrap(),
            (route(address), real_liaison(false)),
            (&[kind], Duration::MAX),
            LIMITS,
            link,
            2,
        )
        .unwrap(),
    )
}

fn join(server: QuicTransport, host: &str, link: Link) -> Pair {
    let address = format!("{host}:{}", server.local_address().port());
    join_at(server, &address, link)
}

fn join_at(server: QuicTransport, address: &str, link: Link) -> Pair {
    Pair {
        server: Side::new(server),
        client: client(address, link),
        clock: real_time(),
    }
}

/// A transport whose thread has not started.
fn unstarted(address: SocketAddr, outward: Direction) -> (QuicTransport, Shared) {
    QuicTransport::new(
        Worker::new().unwrap(),
        address,
        LIMITS,
        (Link::perfect(), outward, 1),
        real_liaison(false),
    )
    .unwrap()
}

fn connect(link: Link) -> Pair {
    join(listen(Link::perfect()), "127.0.0.1", link)
}

/// An open pair whose link is simulated at the server.
fn controlled() -> (Pair, LinkControl) {
    let server = listen(Link::perfect());
    let control = server.link_control();
    (join(server, "127.0.0.1", Link::perfect()).opened(), control)
}

crate::conformance_tests!(connect);

/// A server on the socket that it gets where the system refuses quinn's options.
mod plain {
    use super::*;

    fn connect(link: Link) -> Pair {
        let socket = socket::bind_named("127.0.0.1:0").unwrap();
        let (mut server, shared) = unstarted(socket.local_addr().unwrap(), Direction::Down);
        let porch = Porch::new(&reception()).unwrap();
        let config = porch.quic_config(LIMITS).unwrap();
        let endpoint = server.worker.enter(|| {
            let socket = Arc::new(plain_socket::PlainSocket::new(socket).unwrap());
            socket::endpoint(socket, Some(config), &shared).unwrap()
        });
        let serving = listen::serve(Entrance::new(endpoint, None, porch).unwrap(), shared);
        server.worker.start(serving).unwrap();
        join(server, "127.0.0.1", link)
    }

    crate::conformance_tests!(connect);
}

#[cfg(web)]
mod websocket {
    use super::*;

    fn connect(link: Link) -> Pair {
        let server = listen(Link::perfect());
        Pair {
            client: client_by(
                TransportKind::WebSocket,
                &server.local_address().to_string(),
                link,
            ),
            server: Side::new(server),
            clock: real_time(),
        }
    }

    crate::conformance_tests!(connect);
}

mod relayed {
    use super::*;
    use crate::transport::relay::{Relay, RelayConfig};

    fn connect(link: Link) -> Pair {
        let relay = Relay::start(RelayConfig::default().listen("127.0.0.1:0")).unwrap();
        let relays = Relays {
            chosen: Some(relay.local_address().to_string()),
            ..Relays::default()
        };
        let access = relays.for_host().unwrap().0;
        let patience = ms(60_000);
        let (server, lobby) = QuicTransport::host(
            (access, real_liaison(false)),
            patience,
            &reception(),
            LIMITS,
            Link::perfect(),
            1,
        )
        .unwrap();
        let mut clock = real_time();
        while *lock(&lobby) == LobbyState::Opening {
            clock();
        }
        let LobbyState::Open(letters, _) = *lock(&lobby) else {
            panic!("the lobby did not open");
        };
        let code = str::from_utf8(&letters).unwrap();
        Pair {
            server: Side::new(server),
            client: client(&format!("relay://{}/{code}", relay.local_address()), link),
            // The clock is dropped last, and the relay with it.
            clock: Box::new(move || {
                let _alive = &relay;
                clock()
            }),
        }
    }

    crate::conformance_tests!(connect);
}

#[test]
fn a_busy_port_is_an_error_until_its_server_is_dropped() {
    let server = listen(Link::perfect());
    let address = server.local_address();
    let again = || listen_at(&address.to_string(), Link::perfect());
    let mut pair = join(server, "127.0.0.1", Link::perfect()).opened();
    assert_eq!(
        again().err().map(|error| error.kind()),
        Some(io::ErrorKind::AddrInUse)
    );
    pair.server.drop_transport();
    assert!(again().is_ok());
}

#[test]
fn a_wildcard_server_is_reached_by_name_and_by_either_family() {
    let has_ipv6 = UdpSocket::bind((Ipv6Addr::LOCALHOST, 0)).is_ok();
    for host in ["127.0.0.1", "localhost"]
        .into_iter()
        .chain(has_ipv6.then_some("[::1]"))
    {
        let server = listen_at("[::]:0", Link::perfect()).unwrap();
        join(server, host, Link::perfect()).opened();
    }
}

#[test]
fn a_malformed_address_is_unresolved() {
    for address in [
        "",
        "localhost",
        "127.0.0.1:0",
        "127.0.0.1:70000",
        "::1",
        "[::1]",
    ] {
        let reason = join_at(listen(Link::perfect()), address, Link::perfect()).client_closed();
        assert!(matches!(reason, CloseReason::Unresolved(_)), "{address}");
    }
}

/// Runs inside a runtime, as an asynchronous game would.
#[tokio::test]
async fn a_silent_address_does_not_hide_the_next() {
    let silent = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    let server = listen(Link::perfect());
    let (_client, shared) = unstarted(server.local_address(), Direction::Up);
    let dialer = dial::Dialer {
        route: route("").unwrap(),
        transports: Vec::new(),
        patience: Duration::MAX,
        memory: Arc::new(Memory::new(None).unwrap()),
        shared,
    };
    let connection = dialer
        .race(vec![silent.local_addr().unwrap(), server.local_address()])
        .await;
    assert_eq!(connection.unwrap().remote_address(), server.local_address());
}

#[test]
fn a_client_keeps_trying_and_can_be_dropped_meanwhile() {
    let server = listen(Link::perfect().loss(1.0));
    let control = server.link_control();
    let impatient = client(&server.local_address().to_string(), Link::perfect());
    let mut pair = join(server, "127.0.0.1", Link::perfect());
    pair.wait(ms(200));
    assert_eq!(pair.client.id, None);
    drop(impatient);
    control.set(Link::perfect());
    pair.opened();
}

#[test]
fn more_clients_than_the_retry_threshold_connect_at_once() {
    let mut server = listen(Link::perfect());
    let address = server.local_address().to_string();
    let mut clients: Vec<_> = (0..40).map(|_| client(&address, Link::perfect())).collect();
    let mut clock = real_time();
    while clients.iter().any(|client| client.id.is_none()) {
        let now = clock();
        assert!(now < ms(120_000));
        clients.iter_mut().for_each(|client| client.update(now));
    }
    assert!(matches!(server.poll(ms(0)), Some((_, Incoming::Opened))));
}

#[test]
fn a_disconnect_message_whose_first_packets_are_lost_still_arrives() {
    let (mut pair, control) = controlled();
    let perfect = Conditions::default();
    control.set(Link::new(perfect.clone(), perfect.loss(1.0)));
    pair.server.message(0, b"last");
    pair.server.close(b"kicked");
    pair.wait(ms(100));
    assert_eq!(pair.client.close_reason, None);
    control.set(Link::perfect());
    assert_eq!(pair.client_closed(), disconnect(b"kicked"));
    assert_eq!(pair.client.messages.len(), 1);
}

#[test]
fn dropping_gives_up_on_a_dead_link() {
    let (mut pair, control) = controlled();
    control.set(Link::perfect().loss(1.0));
    pair.server.message(0, b"never acknowledged");
    let start = pair.step();
    pair.server.drop_transport();
    // A connection that is only closed goes on trying for that long.
    assert!(pair.step() - start < crate::transport::CLOSE_LINGER);
    assert!(pair.client.messages.is_empty());
}

#[test]
fn a_flood_of_datagrams_does_not_starve_a_stream() {
    let (mut pair, control) = controlled();
    control.set(Link::perfect().round_trip(ms(20)).bandwidth(2_000_000));
    let flood = |pair: &mut Pair| (0..10).for_each(|_| pair.server.datagram(&[0; MAX_DATAGRAM]));
    pair.until(|pair| {
        flood(pair);
        pair.client.datagrams.len() > 100
    });
    pair.server.message(0, &[1; 5000]);
    pair.until(|pair| {
        flood(pair);
        !pair.client.messages.is_empty()
    });
}
