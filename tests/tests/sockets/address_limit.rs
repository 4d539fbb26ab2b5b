//! How many connections one address may hold.

use tickwire::{
    headless::{Options, Server},
    prelude::*,
};
use tickwire_tests::SECOND;

use crate::{Net, camp::Camp, config, join, play, router::Router, until, wait};

const CROWDED: Status = Status::Refused(Reason::TooManyConnections);

fn serve(config: Config) -> (Net, Router) {
    let server = Session::server(Camp::default(), config).unwrap();
    let router = Router::to(server.local_address().unwrap());
    (server, router)
}

#[test]
fn handshakes_under_way_count() {
    let (mut server, router) = serve(config().connections_per_address(8));
    let address = server.local_address().unwrap();
    // The first from an address need not prove it, so it is begun though it hears nothing.
    router.state().is_deaf = true;
    let _stuck = Session::<Camp>::join(router.address, config()).unwrap();
    wait(|| !router.state().seen.is_empty());
    let start = std::time::Instant::now();
    let party = Vec::from_iter((0..8).map(|_| join(&mut server, address, config())));
    let statuses = Vec::from_iter(party.iter().map(Net::status));
    // Those that it begins later must prove the address, and take no place.
    assert!(
        statuses[..7].iter().all(|it| *it == Status::Joined),
        "{statuses:?}"
    );
    // On a very slow machine the handshake has timed out by now.
    assert!(statuses[7] == CROWDED || start.elapsed() > 7 * SECOND);
}

#[test]
fn a_player_at_the_limit_resumes_in_the_place_of_its_dead_connection() {
    let strict = config().connections_per_address(1).timeout(3 * SECOND);
    let (mut server, router) = serve(strict.resume_grace(20 * SECOND));
    let mut client = join(&mut server, router.address, config().timeout(2 * SECOND));
    play(&mut server, &mut client, "here");
    router.strand();
    for status in [Status::Joined, Status::Resuming] {
        until([&mut server, &mut client], |[_, client]| {
            client.status() != status
        });
    }
    play(&mut server, &mut client, "back");
}

#[test]
fn a_dedicated_server_has_a_setting_for_it() {
    let flags = ["--log-level=off", "--connections-per-address=1"];
    let settings = Options::new("camp", config()).parse_from(flags, [("", ""); 0]);
    let mut server = Server::start(Camp::default(), &settings.unwrap()).unwrap();
    let address = server.session().local_address().unwrap();
    let clients = [(); 2].map(|()| join(server.session(), address, config()));
    assert_eq!(
        clients.each_ref().map(Net::status),
        [Status::Joined, CROWDED]
    );
}

#[cfg(target_os = "linux")]
mod from_several_addresses {
    use std::net::{IpAddr, SocketAddr};

    use tickwire::relay::{Relay, RelayConfig};

    use super::*;
    use crate::{private_network, relay::host};

    /// Has a player join from each address in turn, and checks who gets in.
    fn assert_admits(server: &mut Net, port: u16, code: &str, players: &[(&str, bool)]) {
        let mut joined = Vec::new();
        for &(public, is_admitted) in players {
            let public: IpAddr = public.parse().unwrap();
            let router = Router::at(public, SocketAddr::new(public, port));
            let place = match code {
                "" => router.address.to_string(),
                code => format!("relay://{}/{code}", router.address),
            };
            let client = join(server, place, config());
            let expected = if is_admitted { Status::Joined } else { CROWDED };
            assert_eq!(client.status(), expected, "{public}");
            joined.push((client, router));
        }
    }

    const IPV6: [&str; 6] = [
        "fd00:0:1:1::1",
        "fd00:0:1:1:ffff::2",
        "fd00:0:1:2::1",
        "fd00:0:1:ff00::1",
        "fd00:0:1:4::1",
        "fd00:0:2:1::1",
    ];

    #[test]
    fn one_address_holds_64_connections_and_a_place_that_is_left_is_free() {
        private_network::run(&IPV6, |_| {
            let own = config().listen(format!("[{}]:0", IPV6[0])).max_clients(0);
            let mut server = Session::server(Camp::default(), own).unwrap();
            let address = server.local_address().unwrap();
            let mut party = Vec::from_iter((0..64).map(|_| join(&mut server, address, config())));
            assert!(party.iter().all(|it| it.status() == Status::Joined));
            assert_eq!(join(&mut server, address, config()).status(), CROWDED);
            party.pop();
            wait(|| join(&mut server, address, config()).status() == Status::Joined);
        });
    }

    #[test]
    fn each_ipv4_address_and_each_ipv6_network_has_its_own_limit() {
        private_network::run(&IPV6, |_| {
            let strict = config().listen("[::]:0").connections_per_address(1);
            let mut server = Session::server(Camp::default(), strict).unwrap();
            let port = server.local_address().unwrap().port();
            let ipv4 = [
                ("127.0.0.2", true),
                ("127.0.0.2", false),
                ("127.0.0.3", true),
            ];
            let ipv6 = IPV6.into_iter().zip([true, false, true, true, false, true]);
            let players = Vec::from_iter(ipv4.into_iter().chain(ipv6));
            assert_admits(&mut server, port, "", &players);
        });
    }

    #[test]
    fn guests_behind_a_relay_are_counted_by_their_real_addresses() {
        private_network::run(&IPV6, |_| {
            let relay = Relay::start(RelayConfig::default().listen("[::]:0")).unwrap();
            let port = relay.local_address().port();
            let strict = config().connections_per_address(1);
            let (mut host, code) = host(strict.relay(format!("127.0.0.1:{port}")));
            let players = [
                ("127.0.0.2", true),
                ("127.0.0.2", false),
                ("127.0.0.3", true),
                (IPV6[0], true),
                (IPV6[1], false),
                (IPV6[5], true),
            ];
            assert_admits(&mut host, port, &code.to_string(), &players);
        });
    }
}
