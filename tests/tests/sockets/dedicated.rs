mod agones;
mod saves;

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    path::Path,
    time::SystemTime,
};

use tickwire::{
    Bare, Denial,
    headless::Server,
    prelude::*,
    relay::{Relay, RelayConfig},
    testing::Sim,
    token::SigningKey,
};
use tickwire_tests::{SECOND, ms};

use crate::{
    ANY_PORT, Net,
    camp::Camp,
    config,
    settings::{file, over, parse},
    wait,
};

fn start(flags: &[&str], environment: &[(&str, &str)]) -> Server<Camp> {
    let flags = [&["--log-level=off"], flags].concat();
    Server::start(Camp::default(), &parse(&flags, environment).unwrap()).unwrap()
}

fn join(server: &mut Server<Camp>, config: Config) -> Net {
    wait(|| server.tick() && server.session().invite().is_some());
    let mut client = Session::join(server.session().invite().unwrap(), config).unwrap();
    wait(|| {
        client.update();
        server.tick() && client.status() != Status::Connecting
    });
    client
}

pub fn get(address: SocketAddr, path: &str) -> String {
    let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), String::new());
    write!(stream, "GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n").unwrap();
    stream.read_to_string(&mut response).unwrap();
    response
}

#[test]
fn the_settings_reach_the_session() {
    let (relay, key) = (
        RelayConfig::default().key("k"),
        SigningKey::generate().unwrap(),
    );
    let relay = Relay::start(relay.listen(ANY_PORT)).unwrap();
    let identity = rcgen::generate_simple_self_signed(["camp".to_owned()]).unwrap();
    let (chain, private) = (identity.cert.pem(), identity.signing_key.serialize_pem());
    let certificate = tickwire::Certificate::from_pem(&chain, &private).unwrap();
    for (name, text) in [
        ("camp.pub", key.public_pem()),
        ("camp.crt", chain),
        ("camp.key", private),
    ] {
        file(name, text);
    }
    let text = "token_key: camp.pub\nserver_name: eu-1\nrequire: verified\ndeny: [eve]\nseed: 7\n\
        certificate: camp.crt\ncertificate_key: camp.key\nmax_clients: 1\nlink: { rtt: 80 }";
    let (path, address) = (file("camp.yaml", text), relay.local_address().to_string());
    let flags = ["--config", path.to_str().unwrap(), "--relay", &address];
    let server = &mut start(&flags, &[("TICKWIRE_RELAY_KEY", "k")]);
    assert_eq!(
        server.session().fingerprint(),
        Some(certificate.fingerprint())
    );

    let guest = config().relay_key("k");
    let expiry = SystemTime::now() + 600 * SECOND;
    let bearing = |id| guest.clone().token(key.sign(id, "eu-1", expiry).unwrap());
    let mut ada = join(server, bearing("ada"));
    assert_eq!(ada.world().seed(), 7);
    for (config, reason) in [
        (guest.clone(), Reason::Denied(Denial::TokenRequired)),
        (bearing("eve"), Reason::Denied(Denial::Banned)),
        (bearing("bob"), Reason::ServerFull),
    ] {
        assert_eq!(join(server, config).status(), Status::Refused(reason));
    }
    wait(|| {
        ada.update();
        server.tick() && !ada.stats().unwrap().round_trip.is_zero()
    });
    assert!(ada.stats().unwrap().round_trip >= ms(75));
}

#[test]
fn overruns_are_counted_and_served_as_metrics() {
    let server = &mut start(&["--metrics", ANY_PORT], &[]);
    let (address, _client) = (server.metrics_address().unwrap(), join(server, config()));
    let before = server.ticks();
    std::thread::sleep(ms(300));
    server.tick();
    let after = server.ticks();
    assert_eq!(after.overruns, before.overruns + 1);
    assert!(after.late >= before.late + 16 && after.longest >= ms(300));

    let metrics = get(address, "/metrics");
    for line in [
        format!("tickwire_ticks_total {}", after.total),
        format!("tickwire_tick_overruns_total {}", after.overruns),
        "tickwire_players 1".to_owned(),
        "tickwire_joins_total 1".to_owned(),
    ] {
        assert!(metrics.lines().any(|it| it == line), "{line} in {metrics}");
    }
    assert!(!metrics.contains("tickwire_sent_bytes_total 0\n") && metrics.ends_with("# EOF\n"));
}

#[test]
fn the_health_check_follows_the_main_loop_and_outlasts_bad_requests() {
    let server = &mut start(&["--metrics", ANY_PORT], &[]);
    let address = server.metrics_address().unwrap();
    assert!(get(address, "/health").starts_with("HTTP/1.1 503"));
    server.tick();
    let _idle: Vec<_> = (0..70)
        .map(|_| TcpStream::connect(address).unwrap())
        .collect();
    let _ = TcpStream::connect(address)
        .unwrap()
        .write_all(&[b'x'; 100_000]);
    assert!(get(address, "/nothing").starts_with("HTTP/1.1 404"));
    wait(|| get(address, "/health").starts_with("HTTP/1.1 503"));
    wait(|| server.tick() && get(address, "/health").starts_with("HTTP/1.1 200"));
}

#[test]
fn an_empty_server_exits_only_once_it_has_had_a_player() {
    let server = &mut start(&["--exit-when-empty=100ms"], &[]);
    assert!((0..20).all(|_| server.tick()));
    let mut client = join(server, config());
    assert!((0..20).all(|_| server.tick()));
    client.leave();
    wait(|| !server.tick());
}

#[test]
fn the_setting_peer_messages_decides_whether_players_reach_each_other() {
    for (flags, expected) in [
        (&[][..], &["to a player", "after it"][..]),
        (&["--peer-messages=false"], &["after it"]),
    ] {
        let mut sim = Sim::dedicated(Bare, over(config(), flags).config().clone());
        let [ada, bob] = [(); 2].map(|()| sim.join(Link::perfect()));
        let to = To::Peer(sim.peer(bob));
        sim.run(SECOND);
        let sent = sim.clients[ada].send(to, MessageKind::Reliable, "to a player");
        sent.unwrap();
        sim.run(SECOND);
        let sent = sim.server.send(to, MessageKind::Reliable, "after it");
        sent.unwrap();
        sim.run(SECOND);
        let heard: Vec<_> = (sim.clients[bob].messages())
            .map(|it| String::from_utf8_lossy(it.bytes()).into_owned())
            .collect();
        assert_eq!(heard, expected);
    }
    let closed = config().peer_messages(false);
    assert!(!over(closed.clone(), &[]).switch("peer_messages"));
    let opened = over(closed, &["--peer-messages"]);
    assert_eq!(
        format!("{:?}", opened.config()),
        format!("{:?}", over(config(), &[]).config())
    );
}

#[test]
fn a_restarted_server_keeps_its_earlier_captures() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("restarts");
    let _ = fs::remove_dir_all(&folder);
    fs::create_dir_all(&folder).unwrap();
    let path = folder.join("match.capture");
    fs::write(&path, "yesterday's").unwrap();
    for _ in 0..2 {
        start(&["--capture", path.to_str().unwrap()], &[]).tick();
    }
    assert_eq!(fs::read(&path).unwrap(), b"yesterday's");
    for name in ["match.2.capture", "match.3.capture"] {
        let path = folder.join(name);
        assert!(fs::read(&path).unwrap()[1..].starts_with(b"tickwire capture"));
        #[cfg(unix)]
        {
            use std::os::unix::fs::PermissionsExt;
            assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0);
        }
    }
}

#[test]
fn a_server_exits_though_agones_never_answers() {
    let silent = TcpListener::bind(ANY_PORT).unwrap();
    let port = silent.local_addr().unwrap().port().to_string();
    let exit = std::thread::spawn(move || {
        let mut server = start(&[], &[("AGONES_SDK_HTTP_PORT", &port)]);
        assert!(server.tick());
    });
    wait(|| exit.is_finished());
    exit.join().unwrap();
    silent.set_nonblocking(true).unwrap();
    let mut requests = silent.incoming().map_while(Result::ok).map(BufReader::new);
    assert!(requests.any(|it| {
        it.lines()
            .map_while(Result::ok)
            .any(|it| it.contains("/shutdown"))
    }));
}
