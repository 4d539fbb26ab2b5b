use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Mutex},
    time::SystemTime,
};

use serde_json::Value;
use tickwire::{
    Denial,
    headless::Server,
    prelude::*,
    relay::{Relay, RelayConfig},
    token::SigningKey,
};
use tickwire_tests::{SECOND, ms};

use crate::{
    ANY_PORT, Net,
    camp::Camp,
    config,
    settings::{file, parse},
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

fn get(address: SocketAddr, path: &str) -> String {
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

/// What a stand-in for Agones' sidecar has been told.
#[derive(Default)]
struct Sidecar {
    /// Until then it drops each connection, and then it answers one request with an error.
    is_up: bool,
    has_failed_once: bool,
    dropped: usize,
    states: Vec<&'static str>,
    pings: usize,
    players: Vec<String>,
}

impl Sidecar {
    fn start() -> (String, Arc<Mutex<Self>>) {
        let (listener, sidecar) = (
            TcpListener::bind(ANY_PORT).unwrap(),
            Arc::<Mutex<Self>>::default(),
        );
        let (port, theirs) = (listener.local_addr().unwrap().port(), sidecar.clone());
        std::thread::spawn(move || {
            for stream in listener.incoming() {
                theirs.lock().unwrap().serve(stream.unwrap());
            }
        });
        (port.to_string(), sidecar)
    }

    fn serve(&mut self, mut stream: TcpStream) -> Option<()> {
        if !self.is_up {
            self.dropped += 1;
            return None;
        }
        let mut reader = BufReader::new(&stream);
        let lines = reader.by_ref().lines().map_while(Result::ok);
        let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
        let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name));
        let mut body = vec![0; header("content-length: ")?.parse().ok()?];
        reader.read_exact(&mut body).ok()?;
        let status = match (header("content-type: "), serde_json::from_slice(&body)) {
            (Some("application/json"), Ok(body)) => {
                self.answer(head[0].strip_suffix(" HTTP/1.1")?, &body)
            }
            _ => 400,
        };
        write!(
            stream,
            "HTTP/1.1 {status} -\r\nContent-Length: 2\r\n\r\n{{}}"
        )
        .ok()
    }

    fn answer(&mut self, request: &str, body: &Value) -> u16 {
        let value = body["value"].as_str().map(str::to_owned);
        let is_listed = value
            .as_ref()
            .is_some_and(|value| self.players.contains(value));
        match (request, value) {
            ("POST /health", None) => self.pings += 1,
            _ if !std::mem::replace(&mut self.has_failed_once, true) => return 503,
            ("POST /ready", None) => self.states.push("Ready"),
            ("POST /shutdown", None) => self.states.push("Shutdown"),
            ("POST /v1beta1/lists/players:addValue", _) if is_listed => return 409,
            ("POST /v1beta1/lists/players:addValue", Some(value)) => self.players.push(value),
            ("POST /v1beta1/lists/players:removeValue", Some(value)) if is_listed => {
                self.players.retain(|other| *other != value);
            }
            _ => return 404,
        }
        200
    }
}

#[test]
fn agones_hears_of_readiness_health_players_and_shutdown() {
    let (port, sidecar) = Sidecar::start();
    let sidecar = || sidecar.lock().unwrap();
    let mut server = start(&[], &[("AGONES_SDK_HTTP_PORT", &port)]);
    let mut first = join(&mut server, config());
    wait(|| server.tick() && sidecar().dropped >= 4);
    // A matchmaker has put these in the list.
    sidecar().players = vec!["reserved".to_owned(), "peer-1".to_owned()];
    sidecar().is_up = true;
    wait(|| server.tick() && sidecar().states == ["Ready"] && sidecar().pings >= 2);

    let _second = join(&mut server, config());
    wait(|| server.tick() && sidecar().players == ["reserved", "peer-1", "peer-2"]);
    first.leave();
    wait(|| server.tick() && sidecar().players == ["reserved", "peer-2"]);
    drop(server);
    assert_eq!(sidecar().states, ["Ready", "Shutdown"]);
}

#[test]
fn a_server_is_healthy_to_agones_only_while_it_ticks() {
    let (port, sidecar) = Sidecar::start();
    let pings = || sidecar.lock().unwrap().pings;
    sidecar.lock().unwrap().is_up = true;
    let mut server = start(&[], &[("AGONES_SDK_HTTP_PORT", &port)]);
    std::thread::sleep(SECOND);
    assert_eq!((pings(), sidecar.lock().unwrap().states.len()), (0, 0));
    wait(|| server.tick() && pings() > 0);
    std::thread::sleep(5 * SECOND);
    let stalled = pings();
    std::thread::sleep(2 * SECOND);
    assert_eq!(pings(), stalled);
    wait(|| server.tick() && pings() > stalled);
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
