//! A relay as a program.

use std::{env, ffi::OsString, process::ExitCode, thread, time::Duration};

use prometheus_client::{
    metrics::{counter::Counter, gauge::Gauge},
    registry::Registry,
};

use super::{
    Error, Setting, Settings,
    layers::{self, Program},
    metrics::add,
    options::as_text,
    service::{self, Service, announce},
    setting::{Kind, Value},
    standard::check_address,
    units::Unit,
};
use crate::{
    StartError,
    relay::{Relay, RelayConfig, RelayStats},
};

/// How often the relay's counts are copied, and signals looked for.
const TURN: Duration = Duration::from_millis(50);
const PREFIX: &str = "TICKWIRE_RELAY_";

/// The name and help of each counter.
const TOTALS: [(&str, &str); 5] = [
    ("forwarded_packets", "Packets forwarded"),
    ("forwarded_bytes", "Their bytes, without UDP or IP"),
    ("throttled_packets", "Packets over a bandwidth limit"),
    ("rejected_packets", "Packets malformed or from strangers"),
    ("refusals", "Requests to host or join that were refused"),
];

/// Runs a [`Relay`] until the process is told to stop, as `tickwire relay` does with its `flags`.
///
/// It has the layers of settings, the logs, the metrics and the health check that a server has.
pub fn run_relay(flags: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    let program = Program {
        name: "tickwire relay",
        about: "Keeps lobbies, and forwards their players' packets",
        prefix: PREFIX,
    };
    let declared = [declare(), service::declare()].concat();
    let flags = flags.into_iter().map(Into::into).collect();
    let check = |settings: &mut Settings| {
        settings.change_text("listen", with_default_port);
        check_address(settings, "listen").and(service::check(settings))
    };
    Settings::read(&program, declared, flags, &as_text(env::vars_os()), check)
        .and_then(|settings| serve(&settings))
        .map_or_else(|error| error.report(), |()| ExitCode::SUCCESS)
}

/// Whether an environment variable is one of a relay's.
pub(super) fn reads(variable: &str) -> bool {
    let all = [declare(), service::declare(), vec![layers::file_setting()]].concat();
    all.iter()
        .any(|setting| setting.variable(PREFIX) == variable)
}

/// A bare number is left as it is, to be refused as a port with no host.
fn with_default_port(address: &str) -> String {
    match address.parse::<u64>() {
        Ok(_) => address.to_owned(),
        Err(_) => crate::transport::with_default_port(address),
    }
}

fn declare() -> Vec<Setting> {
    let config = RelayConfig::default();
    let count = |name, default: usize, help| {
        let range = 1..=RelayConfig::MOST_LOBBIES as u32;
        Setting::integer(name, default as u32, range, help)
    };
    let bandwidth = |name, unit, default: u64, help| {
        Setting::measure(name, unit, 16.0..=1e8, help).or(Value::Number(default as f64 / 1e3))
    };
    let guesses = config.guesses_per_minute as usize;
    vec![
        Setting::address("listen", "Where to listen, as host or host:port")
            .or_text(Some(&config.listen)),
        Setting::new("key", Kind::Secret, "Serve only games that have this key").never_blank(),
        count("max_lobbies", config.max_lobbies, "The most lobbies"),
        count(
            "lobbies_per_address",
            config.lobbies_per_address,
            "The most that one address hosts",
        ),
        count(
            "guests_per_lobby",
            config.guests_per_lobby,
            "The most guests in a lobby",
        ),
        count(
            "guesses_per_minute",
            guesses,
            "The most wrong codes or keys from one address",
        ),
        Setting::integer(
            "searches_per_minute",
            config.searches_per_minute,
            0..=100_000,
            "The most pages of listed lobbies for one address",
        ),
        bandwidth(
            "guest_bandwidth",
            Unit::PLAYER_BANDWIDTH,
            config.guest_bandwidth,
            "The most for a guest, each way",
        ),
        bandwidth(
            "lobby_bandwidth",
            Unit::LOBBY_BANDWIDTH,
            config.lobby_bandwidth,
            "The most for a lobby, each way",
        ),
        Setting::measure(
            "timeout",
            Unit::TIMEOUT,
            2.0..=3600.0,
            "How long a host or guest may be silent",
        )
        .or_time(config.timeout),
        #[cfg(web)]
        Setting::new(
            "certificate",
            Kind::Path,
            "A real PEM certificate chain, for pages",
        ),
        #[cfg(web)]
        Setting::new("certificate_key", Kind::Path, "Its PEM private key"),
        #[cfg(web)]
        super::web::declare_origins(Some(&config.origins)),
        #[cfg(web)]
        Setting::integer(
            "connections_per_address",
            config.connections_per_address as u32,
            0..=100_000,
            "The most WebSockets and WebTransport sessions from one address; 0 is no cap",
        ),
    ]
}

fn config(settings: &Settings) -> RelayConfig {
    let count = |name| settings.integer(name) as usize;
    let bandwidth = |name| (settings.number(name) * 1e3) as u64;
    let config = RelayConfig::default()
        .listen(settings.text("listen"))
        .max_lobbies(count("max_lobbies"))
        .lobbies_per_address(count("lobbies_per_address"))
        .guests_per_lobby(count("guests_per_lobby"))
        .guesses_per_minute(settings.integer("guesses_per_minute"))
        .searches_per_minute(settings.integer("searches_per_minute"))
        .guest_bandwidth(bandwidth("guest_bandwidth"))
        .lobby_bandwidth(bandwidth("lobby_bandwidth"))
        .timeout(settings.time("timeout"));
    match settings.some_text("key") {
        Some(key) => config.key(key),
        None => config,
    }
}

fn serve(settings: &Settings) -> Result<(), Error> {
    Service::start_logs(settings);
    let config = config(settings);
    #[cfg(web)]
    let config = RelayConfig {
        certificate: super::standard::certificate(settings)?,
        origins: super::web::origins(settings)?
            .0
            .unwrap_or(config.origins.clone()),
        ..config.connections_per_address(settings.integer("connections_per_address") as usize)
    };
    let relay = Relay::start(config).map_err(|cause| StartError::Listen {
        address: settings.text("listen").to_owned(),
        cause,
    })?;
    let mut registry = Registry::with_prefix("tickwire_relay");
    let lobbies: Gauge = add(&mut registry, "lobbies", "Open lobbies");
    let guests: Gauge = add(&mut registry, "guests", "Guests in them");
    let counters = TOTALS.map(|(name, help)| add::<Counter>(&mut registry, name, help));
    let totals = |it: &RelayStats| [it.packets, it.bytes, it.throttled, it.rejected, it.refusals];
    let service = Service::start(settings, registry)?;
    announce(format_args!("Listening on {}", relay.local_address()));
    service.announce_metrics();
    tracing::info!(address = %relay.local_address(), "the relay started");

    let mut last = RelayStats::default();
    while service.signal().is_none() {
        thread::sleep(TURN);
        let stats = relay.stats();
        if stats.uptime > last.uptime {
            service.pulse.beat();
        }
        lobbies.set(stats.lobbies as i64);
        guests.set(stats.guests as i64);
        for (index, counter) in counters.iter().enumerate() {
            counter.inc_by(totals(&stats)[index] - totals(&last)[index]);
        }
        last = stats;
    }
    let (signal, lobbies, packets) = (service.signal(), last.lobbies, last.packets);
    tracing::info!(signal, lobbies, packets, "the relay stopped");
    Ok(())
}
