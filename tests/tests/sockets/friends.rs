//! Opening an offline game to others, and host migration over QUIC.

use tickwire::{
    prelude::*,
    relay::{Relay, RelayConfig},
};

use crate::{ANY_PORT, config, farm::*, wait};

pub type Net = Session<Farm>;

pub fn relay(settings: RelayConfig) -> (Relay, Config) {
    let relay = Relay::start(settings.listen(ANY_PORT)).unwrap();
    let config = config().relay(relay.local_address());
    (relay, config)
}

#[track_caller]
pub fn until<const N: usize>(
    mut nets: [&mut Net; N],
    mut is_done: impl FnMut(&mut [&mut Net; N]) -> bool,
) {
    wait(|| {
        nets.iter_mut().for_each(|net| net.update());
        is_done(&mut nets)
    });
}

#[track_caller]
pub fn join(host: &mut Net, config: Config) -> Net {
    until([host], |[host]| host.invite().is_some());
    let mut guest = Session::join(host.invite().unwrap(), config).unwrap();
    until([host, &mut guest], |[_, guest]| {
        guest.status() != Status::Connecting
    });
    assert_eq!(guest.status(), Status::Joined);
    guest
}

#[test]
fn an_offline_game_opens_and_closes_again_and_its_world_goes_on() {
    let (relay, relayed) = relay(RelayConfig::default());
    let mut net = Session::offline(Farm::default(), Config::default());
    until([&mut net], |[net]| net.status() == Status::Joined);
    net.with_server(|farm, _| farm.day = 9);
    let farmer = net.mine::<Farmer>();
    net.events().for_each(drop);
    assert!(!net.close_to_others());

    for config in [
        config(),
        relayed.clone(),
        relayed.host_migration(Farm::default),
        config(),
    ] {
        net.open_to_others(config.clone()).unwrap();
        assert!(net.open_to_others(config.clone()).is_err());
        let mut guest = join(&mut net, config.clone());
        assert!(
            guest.game().unwrap().day == 9
                && guest.open_to_others(config).is_err()
                && !guest.close_to_others()
        );
        let address = net.local_address();
        assert!(net.close_to_others() && net.invite().is_none());
        until([&mut net, &mut guest], |[net, guest]| {
            guest.status() != Status::Joined && net.view::<Farmer>().count() == 1
        });
        assert_eq!(guest.status(), Status::Disconnected(Reason::ServerClosed));
        assert!(address.is_none_or(|it| std::net::UdpSocket::bind(it).is_ok()));
        wait(|| relay.stats().lobbies == 0);
    }
    assert_eq!((net.status(), net.mine()), (Status::Joined, farmer));
    assert!(
        !net.events()
            .any(|it| matches!(it, Event::Resuming | Event::Warning(_))
                || it == Event::Despawned(farmer.unwrap().into()))
    );
}

#[test]
fn a_port_that_is_taken_leaves_the_game_offline() {
    let taken = std::net::UdpSocket::bind(ANY_PORT).unwrap();
    let mut net = Session::offline(Farm::default(), Config::default());
    assert!(
        net.open_to_others(config().listen(taken.local_addr().unwrap()))
            .is_err()
    );
    net.open_to_others(config()).unwrap();
    join(&mut net, config());
}

#[test]
fn a_game_that_opens_keeps_its_rates_and_refuses_others() {
    let mut net = Session::offline(Farm::default(), Config::default().tick_rate(128));
    for other in [config().tick_rate(20), config().send_rate(1)] {
        let error = net.open_to_others(other).unwrap_err().to_string();
        assert!(error.contains("keeps its tick and send rates"), "{error}");
    }
    net.open_to_others(config()).unwrap();
    assert_eq!(join(&mut net, config()).world().tick_rate(), 128);
}

#[test]
fn a_game_that_was_offline_passes_to_an_heir_and_its_invite_holds() {
    let (_relay, config) = relay(RelayConfig::default());
    let config = config.host_migration(Farm::default).direct_links(true);
    let mut host = Session::offline(Farm::default(), Config::default());
    host.update();
    host.open_to_others(config.clone()).unwrap();
    let (mut first, mut second) = (
        join(&mut host, config.clone()),
        join(&mut host, config.clone()),
    );
    until([&mut host, &mut first, &mut second], |[_, guests @ ..]| {
        guests
            .iter()
            .all(|it| it.transport() == Some(tickwire::TransportKind::Direct))
    });
    let invite = host.invite().unwrap();
    host.with_server(|farm, _| farm.day = 40);
    let mut reply = second.with_client(|farm, cx| farm.sleep(cx)).unwrap();
    second.update();
    drop(host);

    until([&mut first, &mut second], |nets| {
        nets.iter()
            .all(|it| it.game().is_some_and(|it| it.day == 41))
    });
    until([&mut first, &mut second], |_| reply.poll() == Some(Ok(41)));
    let [heir, other] = if first.server_world().is_some() {
        [&mut first, &mut second]
    } else {
        [&mut second, &mut first]
    };
    assert_eq!(heir.invite(), Some(invite));
    assert!(other.events().any(|it| it
        == Event::HostChanged {
            host: heir.local_peer(),
            lost: Default::default()
        }));
    assert_eq!(join(heir, config).view::<Farmer>().count(), 3);
}

#[test]
fn a_host_that_has_hung_rejoins_as_a_guest_of_its_heir() {
    let (_relay, config) = relay(RelayConfig::default());
    let config = config.host_migration(Farm::default);
    let mut host = Session::host(Farm::default(), config.clone()).unwrap();
    until([&mut host], |[host]| host.lobby_code().is_some());
    let mut guest = join(&mut host, config);
    let (farmer, tick) = (host.mine::<Farmer>(), host.world().tick());
    until([&mut host, &mut guest], |[host, _]| {
        host.world().tick() > tick + 60
    });

    // Its network thread stops asking for leases once the game has hung for long enough.
    until([&mut guest], |[guest]| {
        guest.lobby_code().is_some() && guest.status() == Status::Joined
    });
    until([&mut host, &mut guest], |[host, _]| {
        host.server_world().is_none() && host.status() == Status::Joined
    });
    assert_eq!(host.mine(), farmer);
}

#[test]
fn a_lobby_with_an_heir_outlasts_a_restart_of_its_relay() {
    let (first, config) = relay(RelayConfig::default());
    let (address, config) = (
        first.local_address(),
        config.host_migration(Farm::default).direct_links(true),
    );
    let mut host = Session::host(Farm::default(), config.clone()).unwrap();
    let mut guest = join(&mut host, config);
    until([&mut host, &mut guest], |[_, guest]| {
        guest.transport() == Some(tickwire::TransportKind::Direct)
    });
    let code = host.lobby_code();
    drop(first);
    let second = Relay::start(RelayConfig::default().listen(address)).unwrap();
    until([&mut host, &mut guest], |[host, _]| {
        host.status() == Status::Resuming
    });
    until([&mut host, &mut guest], |[host, _]| {
        host.status() == Status::Joined && second.stats().guests == 1
    });
    drop(host);
    until([&mut guest], |[guest]| {
        guest.lobby_code() == code && guest.status() == Status::Joined
    });
}

#[test]
fn migration_is_refused_with_a_lasting_key() {
    let made = rcgen::generate_simple_self_signed(["farm".to_owned()]).unwrap();
    let certificate =
        tickwire::Certificate::from_pem(made.cert.pem(), made.signing_key.serialize_pem()).unwrap();
    let config = config()
        .relay("127.0.0.1:9")
        .certificate(certificate)
        .host_migration(Farm::default);
    assert!(
        Session::host(Farm::default(), config)
            .unwrap_err()
            .to_string()
            .contains("would give the key")
    );
}

#[test]
fn the_manuals_examples_work() -> Result<(), Box<dyn std::error::Error>> {
    use tickwire::discovery::{Filter, Listing, Search};

    let mut net = Session::offline(Farm::default(), Config::default());
    net.open_to_others(config())?;
    net.close_to_others();
    let (_relay, config) = relay(RelayConfig::default().searches_per_minute(100_000));
    let config = config.listing(Listing::new("Sunday farm")?.tag("co-op")?);
    let config = config.host_migration(Farm::default);
    net.open_to_others(config.clone())?;
    let mut search = Search::on_relays::<Farm>(&config, Filter::default().with_room())?;
    until([&mut net], |_| {
        if !search.is_waiting() {
            search.restart(Filter::default().tag("co-op"));
        }
        search.update();
        search.games().len() == 1
    });
    Ok(())
}
