//! The WebSocket fallback of native clients, and what a server asks of a page. `tests/browser` plays in real ones.

mod proxy;

use std::{net::TcpStream, time::Duration};

use tickwire::{
    StartError,
    TransportKind::{self, Quic, WebSocket},
    prelude::*,
    relay::{Relay, RelayConfig},
};
use tungstenite::client::IntoClientRequest;

use self::proxy::Proxy;
use crate::{ANY_PORT, Net, camp::Camp, config, join, play, refusal, until};

fn serve(config: Config) -> Net {
    let mut server = Session::server(Camp::default(), config).unwrap();
    until([&mut server], |[server]| server.invite().is_some());
    server
}

fn over_tcp() -> Config {
    config().transports([WebSocket])
}

#[cfg(target_os = "linux")]
#[test]
fn a_client_falls_back_where_udp_is_blocked_and_so_does_a_lobby() {
    crate::private_network::run(&["192.0.2.1/32"], |network| {
        network.block_udp();
        // The default time to join is enough.
        let usual = Config::default().listen("192.0.2.1:0");
        let relay = Relay::start(RelayConfig::default().listen("192.0.2.1:0")).unwrap();
        for (hosting, as_seen) in [
            (usual.clone(), WebSocket),
            (
                usual.clone().relay(relay.local_address()),
                TransportKind::Relay,
            ),
        ] {
            let mut server = serve(hosting);
            let invite = server.invite().unwrap();
            let mut client = join(&mut server, invite, usual.clone());
            play(&mut server, &mut client, "over TCP");
            assert_eq!(client.transport(), Some(WebSocket));
            assert_eq!(
                server.peer_transport(client.local_peer().unwrap()),
                Some(as_seen)
            );
        }
    });
}

#[test]
fn quic_is_preferred_and_both_share_a_session() {
    let mut server = serve(config());
    let invite = server.invite().unwrap();
    let [mut first, mut second] = [config(), over_tcp()].map(|it| join(&mut server, &invite, it));
    assert_eq!(
        [first.transport(), second.transport()],
        [Some(Quic), Some(WebSocket)]
    );
    play(&mut server, &mut second, "both");
    until([&mut server, &mut first], |[_, first]| {
        first.game().unwrap().notice == "both"
    });
    server.leave();
    until([&mut second], |[it]| {
        it.status() == Status::Disconnected(Reason::ServerClosed)
    });
}

#[test]
fn a_server_that_takes_no_websockets_opens_no_tcp_port_and_one_whose_port_is_taken_says_so() {
    let server = serve(config().transports([Quic]));
    assert!(TcpStream::connect(server.local_address().unwrap()).is_err());
    assert!(!server.invite().unwrap().contains('-'));
    let taken = std::net::TcpListener::bind(ANY_PORT).unwrap();
    let error = Session::server(
        Camp::default(),
        config().listen(taken.local_addr().unwrap()),
    )
    .err();
    assert!(
        matches!(&error, Some(StartError::Listen { cause, .. }) if cause.to_string().contains("TCP")),
        "{error:?}"
    );
}

#[test]
fn a_websocket_is_held_to_the_invite_and_to_the_limit_for_an_address() {
    let (mut server, other) = (serve(config().connections_per_address(2)), serve(config()));
    let (address, invite) = (server.local_address().unwrap(), server.invite().unwrap());
    let wrong = format!("{address}#{}", other.fingerprint().unwrap());
    assert!(
        refusal(&mut server, wrong, over_tcp()).contains("its key is not the one in the invite")
    );
    let clients = [config(), over_tcp()].map(|it| join(&mut server, &invite, it));
    assert!(clients.iter().all(|it| it.status() == Status::Joined));
    assert_eq!(
        join(&mut server, &invite, over_tcp()).status(),
        Status::Refused(Reason::TooManyConnections)
    );
}

#[test]
fn state_does_not_queue_behind_a_stall_and_nothing_is_in_the_clear() {
    let mut server = serve(config());
    let proxy = Proxy::to(server.local_address().unwrap());
    let mut client = join(&mut server, proxy.address, over_tcp());
    play(&mut server, &mut client, "a secret notice");
    let churn = |server: &mut Net, client: &mut Net, ticks| {
        let end = server.world().tick() + ticks;
        until([server, client], |[server, _]| {
            let noise = std::iter::repeat_with(fastrand::alphanumeric).take(200);
            server.with_server(|camp, _| camp.notice = noise.collect());
            server.world().tick() >= end
        });
    };
    churn(&mut server, &mut client, 60);
    proxy.state().is_stalled = true;
    churn(&mut server, &mut client, 90);
    let at_first = proxy.state().held.len();
    churn(&mut server, &mut client, 120);
    // Unskipped, those ticks would have sent 12 KB.
    assert!(
        proxy.state().held.len() - at_first < 3500,
        "{at_first} and then {}",
        proxy.state().held.len()
    );
    proxy.state().is_stalled = false;
    play(&mut server, &mut client, "caught up");
    assert!(crate::traffic::find_bits(&proxy.state().seen, b"secret notice").is_none());
}

#[test]
fn a_client_resumes_when_its_websocket_is_cut() {
    let mut server = serve(config().resume_grace(Duration::from_secs(60)));
    let proxy = Proxy::to(server.local_address().unwrap());
    let mut client = join(&mut server, proxy.address, over_tcp());
    let peer = client.local_peer();
    proxy.state().cuts = true;
    until([&mut server, &mut client], |[_, client]| {
        client.events().any(|it| it == Event::Resumed)
    });
    play(&mut server, &mut client, "back");
    assert_eq!(client.local_peer(), peer);
}

/// Whether the server answers the first packet of a page of this origin with a welcome.
fn admits(server: &Net, origin: &str, query: &str) -> bool {
    let address = server.local_address().unwrap();
    let mut request = format!("ws://{address}/tickwire?{query}")
        .into_client_request()
        .unwrap();
    request
        .headers_mut()
        .insert("origin", origin.parse().unwrap());
    let (mut socket, _) =
        tungstenite::client(request, TcpStream::connect(address).unwrap()).unwrap();
    socket.send(vec![1; 33].into()).unwrap();
    socket.read().unwrap().into_data()[0] == 2
}

#[test]
fn a_public_site_needs_the_invite_to_reach_a_server_on_its_visitors_network() {
    let server = serve(config());
    let key = format!("key={}", &server.fingerprint().unwrap().to_string()[..16]);
    for origin in [
        "http://localhost:8080",
        "http://192.168.1.4",
        "http://[::1]:80",
        "http://den.local",
    ] {
        assert!(admits(&server, origin, ""), "{origin}");
    }
    for origin in [
        "https://example.com",
        "null",
        "http://localhost.example.com",
    ] {
        assert!(
            !admits(&server, origin, "key=0") && admits(&server, origin, &key),
            "{origin}"
        );
    }
}

#[test]
fn only_the_origins_that_a_server_lists_may_connect() {
    let mut server = serve(config().origins([
        " Play.Example.com ",
        "https://*.example.net/game/",
        "http://localhost:8080",
    ]));
    let key = format!("key={}", &server.fingerprint().unwrap().to_string()[..16]);
    for origin in [
        "https://play.example.com",
        "https://a.b.example.net",
        "http://localhost:8080",
    ] {
        assert!(admits(&server, origin, ""), "{origin}");
    }
    for origin in [
        "http://play.example.com",
        "https://play.example.com:444",
        "https://badexample.net",
        "http://localhost",
        "null",
    ] {
        assert!(!admits(&server, origin, &key), "{origin}");
    }
    let invite = server.invite().unwrap();
    assert_eq!(
        join(&mut server, invite, over_tcp()).status(),
        Status::Joined
    );
    let error = Session::server(Camp::default(), config().origins(["a.com, b.com"]))
        .err()
        .unwrap();
    assert!(
        error.to_string().contains("`a.com, b.com` is no origin"),
        "{error}"
    );
}

#[test]
fn a_lobbys_host_cannot_be_given_origins_and_a_relay_drops_a_websocket_that_joins_nothing() {
    let relay = Relay::start(
        RelayConfig::default()
            .listen(ANY_PORT)
            .timeout(Duration::from_millis(300)),
    )
    .unwrap();
    let error = Session::host(
        Camp::default(),
        config().relay(relay.local_address()).origins(["*"]),
    )
    .err()
    .unwrap();
    assert!(
        error.to_string().contains("set `origins` on the relay"),
        "{error}"
    );
    let url = format!("ws://{}/tickwire", relay.local_address());
    let (mut socket, _) =
        tungstenite::client(url, TcpStream::connect(relay.local_address()).unwrap()).unwrap();
    crate::wait(|| socket.send(vec![9; 20].into()).is_err());
}

#[test]
fn a_host_keeps_its_lobby_when_its_websocket_to_the_relay_is_cut() {
    let relay = Relay::start(RelayConfig::default().listen(ANY_PORT)).unwrap();
    let proxy = Proxy::to(relay.local_address());
    let mut server = serve(over_tcp().relay(proxy.address));
    let code = server.lobby_code().unwrap();
    let mut client = join(&mut server, code, config().relay(relay.local_address()));
    proxy.state().cuts = true;
    crate::wait(|| !proxy.state().cuts);
    play(&mut server, &mut client, "still here");
    assert_eq!(server.lobby_code(), Some(code));
}

#[test]
fn a_relay_limits_the_websockets_of_an_address() {
    let relay = Relay::start(
        RelayConfig::default()
            .listen(ANY_PORT)
            .connections_per_address(1),
    )
    .unwrap();
    let _host = serve(over_tcp().relay(relay.local_address()));
    let url = format!("ws://{}/tickwire", relay.local_address());
    let (mut socket, _) =
        tungstenite::client(url, TcpStream::connect(relay.local_address()).unwrap()).unwrap();
    socket.send(vec![9; 20].into()).unwrap();
    assert_eq!(socket.read().unwrap().into_data(), [0, 3][..]);
}

#[test]
fn a_socket_that_does_not_finish_its_handshakes_is_closed() {
    let server = serve(config());
    let connect = || TcpStream::connect(server.local_address().unwrap()).unwrap();
    let (silent, (upgraded, _)) = (
        connect(),
        tungstenite::client("ws://localhost/tickwire", connect()).unwrap(),
    );
    for mut stream in [&silent, upgraded.get_ref()] {
        stream.set_read_timeout(Some(crate::DEADLINE)).unwrap();
        assert!(std::io::Read::read_to_end(&mut stream, &mut Vec::new()).is_ok());
    }
}

#[test]
fn a_dedicated_server_has_settings_for_its_transports_and_origins() {
    let parse = |flags: &[&str]| crate::settings::parse(flags, &[]);
    let settings = parse(&[
        "--transports",
        "WebSocket, quic",
        "--origins",
        "example.com,http://localhost:1",
    ])
    .unwrap();
    let server = serve(settings.config().clone());
    assert!(!server.invite().unwrap().contains('-'));
    assert!(admits(&server, "https://example.com", "") && !admits(&server, "http://localhost", ""));
    for (flag, value, advice) in [
        ("--transports", "tcp", "`tcp` is no transport"),
        ("--transports", "none", "nobody could join"),
        ("--origins", "https://a b", "is no origin"),
        ("--origins", "", "origins"),
    ] {
        let error = parse(&[flag, value]).unwrap_err();
        assert!(format!("{error:?}").contains(advice), "{error:?}");
    }
}

#[test]
fn a_message_that_is_longer_than_a_packet_closes_the_socket() {
    let server = serve(config());
    let url = format!("ws://{}/tickwire", server.local_address().unwrap());
    let (mut socket, _) = tungstenite::client(
        url,
        TcpStream::connect(server.local_address().unwrap()).unwrap(),
    )
    .unwrap();
    socket.send(vec![1; 1233].into()).unwrap();
    socket
        .get_ref()
        .set_read_timeout(Some(Duration::from_secs(5)))
        .unwrap();
    let outcome = socket.read();
    assert!(
        !matches!(&outcome, Err(tungstenite::Error::Io(it)) if it.kind() == std::io::ErrorKind::WouldBlock),
        "{outcome:?}"
    );
    assert!(!outcome.is_ok_and(|it| it.is_binary()));
}
