//! The settings that every dedicated server has, and what they do to its [`Config`].

use std::time::Duration;

use tickwire_schema::{MAX_TICK_RATE, text::FileKind};

use super::{
    Error, Setting, Settings, admission, link,
    setting::{Kind, Value},
    units::Unit,
};
use crate::{Certificate, Config, transport::has_port};

const DAY: f64 = 86_400.0;

/// The default of `exit_when_empty` on Agones, which leaves an allocated server running until it
/// exits. It is long enough for a match's players to load and join.
pub(super) const EXIT_ON_AGONES: Duration = Duration::from_secs(300);

pub(super) fn declare(config: &Config) -> Vec<Setting> {
    let count = |name, default: usize, most, help| {
        Setting::integer(name, 0, 0..=most, help).or(Value::Number(default as f64))
    };
    let rate = |name, default: Option<u32>, help| {
        let default = default.map_or(Value::None, |it| Value::Number(it.into()));
        let kind = Kind::Number {
            range: 1.0..=MAX_TICK_RATE.into(),
            is_whole: true,
            unit: Unit::RATE,
        };
        Setting::new(name, kind, help).optional().or(default)
    };
    let timeout = |name, help| Setting::measure(name, Unit::TIMEOUT, 0.1..=DAY, help);
    let wait = |name, help| Setting::measure(name, Unit::WAIT, 0.0..=DAY, help);
    let path = |name, help| Setting::new(name, Kind::Path, help);
    let relays = &config.online.relays;
    let session = vec![
        Setting::address("listen", "Where to listen, as host:port").or_text(Some(&config.listen)),
        Setting::address("relay", "Serve through this relay instead")
            .or_text(relays.chosen.as_deref()),
        Setting::new("relay_key", Kind::Secret, "The key that the relay requires")
            .or_text(relays.key.as_ref().map(|key| &*key.0)),
        count(
            "max_clients",
            config.max_clients,
            100_000,
            "The most players; 0 is no cap",
        ),
        rate("tick_rate", config.tick_rate, "Ticks a second; none is the schema's"),
        rate("send_rate", config.send_rate, "Sends a second, raised until it divides the tick rate; none is the schema's"),
        count(
            "threads",
            config.pool.threads,
            1024,
            "The most threads that send to clients; 0 is the cores, up to 8",
        ),
        count(
            "connections_per_address",
            config.online.connections_per_address,
            100_000,
            "The most connections from one address; 0 is no cap",
        ),
        Setting::text("content", &config.content, "The tag of the build or mods"),
        Setting::integer("seed", 0, 0..=u32::MAX, "The shared seed; none is random")
            .optional()
            .or(config
                .seed
                .map_or(Value::None, |seed| Value::Number(seed as f64))),
        timeout("timeout", "How long a client may be silent").or_time(config.timeout),
        timeout("join_timeout", "How long a handshake may take").or_time(config.join_timeout),
        wait("resume_grace", "How long a dropped player's place is kept; with `save`, a minute by default")
            .or_time(config.online.resume_grace.unwrap_or_default()),
        path("save", "Load the world from this file if it is there, and save it there"),
        wait("autosave", "How often to save; 0 is only on stopping").or_time(crate::save::AUTOSAVE),
        wait(
            "exit_when_empty",
            "Exit this long after the last player leaves, or Agones allocates it and none joins; 0 is never",
        )
        .or(Value::Number(0.0)),
        count(
            "calls_per_second",
            config.calls_per_second as usize,
            u32::MAX,
            "The most calls from one client; 0 is no cap",
        ),
        count(
            "receive_bytes_per_second",
            config.receive_bytes_per_second,
            u32::MAX,
            "The most that is decoded for one client; 0 is no cap",
        ),
        count(
            "backlog_bytes",
            config.backlog_bytes,
            u32::MAX,
            "The most reliable data that may wait for one client",
        ),
        count(
            "state_bytes_per_second",
            config.state_bytes_per_second,
            u32::MAX,
            "The most state for one client; 0 is no cap",
        ),
        count(
            "voice_bytes_per_second",
            config.voice_bytes_per_second as usize,
            u32::MAX,
            "The most voice from one client; 0 is no cap",
        ),
        Setting::measure(
            "max_rewind",
            Unit::REWIND,
            0.0..=1000.0,
            "How far back a hit may be judged; none covers a round trip of 250 ms",
        )
        .optional()
        .or_some_time(config.max_rewind),
        Setting::switch("peer_messages", "Pass messages on from one player to another")
            .or(Value::Switch(config.has_peer_messages)),
        path(
            "certificate",
            "A PEM certificate chain; none makes a self-signed one",
        ),
        path("certificate_key", "Its PEM private key"),
        #[cfg(web)]
        super::web::declare_transports(&config.online.transports),
        #[cfg(web)]
        super::web::declare_origins(config.online.origins.0.as_deref()),
    ];
    let tools = vec![
        path(
            "capture",
            "Record the traffic for `tickwire inspect`, here or under the next free name",
        ),
        path(
            "record",
            "Record a replay of the session, here or under the next free name",
        ),
    ];
    [
        session,
        admission::declare(&config.online.admission),
        tools,
        link::declare(&config.link),
    ]
    .concat()
}

/// Applies only the settings that were given, so that a game's own choices otherwise stand.
pub(super) fn apply(settings: &Settings, mut config: Config) -> Result<Config, Error> {
    let size = |name| settings.integer(name) as usize;
    for name in settings.given() {
        config = match name {
            "listen" => config.listen(settings.text(name)),
            "relay_key" => config.relay_key(settings.text(name)),
            "max_clients" => config.max_clients(size(name)),
            "threads" => config.threads(size(name)),
            "connections_per_address" => config.connections_per_address(size(name)),
            "content" => config.content(settings.text(name)),
            "timeout" => config.timeout(settings.time(name)),
            "join_timeout" => config.join_timeout(settings.time(name)),
            "resume_grace" => config.resume_grace(settings.time(name)),
            "calls_per_second" => config.calls_per_second(settings.integer(name)),
            "receive_bytes_per_second" => config.receive_bytes_per_second(size(name)),
            "backlog_bytes" => config.backlog_bytes(size(name)),
            "state_bytes_per_second" => config.state_bytes_per_second(size(name)),
            "voice_bytes_per_second" => config.voice_bytes_per_second(settings.integer(name)),
            "peer_messages" => config.peer_messages(settings.switch(name)),
            _ => config,
        };
    }
    for (name, rate) in [
        ("tick_rate", &mut config.tick_rate),
        ("send_rate", &mut config.send_rate),
    ] {
        if settings.is_given(name) {
            *rate = settings.is_some(name).then(|| settings.integer(name));
        }
    }
    if settings.is_given("seed") {
        config.seed = settings
            .is_some("seed")
            .then(|| settings.integer("seed").into());
    }
    if settings.is_given("max_rewind") {
        config.max_rewind = settings
            .is_some("max_rewind")
            .then(|| settings.time("max_rewind"));
    }
    check_address(settings, "listen")?;
    config.online.relays.chosen = settings.some_text("relay").map(str::to_owned);
    if let Some((relay, _)) = config.online.relays.for_host()
        && (relay.address.contains('/') || !has_port(&relay.address))
    {
        let cause = "is not `host` or `host:port`, with a port from 1 to 65535";
        return Err(settings.mistake("relay", format!("`{}` {cause}", settings.text("relay"))));
    }
    let certificate = certificate(settings)?;
    if settings.is_given("certificate") {
        config.online.certificate = certificate;
    }
    #[cfg(web)]
    {
        config.online.transports = super::web::transports(settings)?;
        if settings.is_given("origins") {
            config.online.origins = super::web::origins(settings)?;
        }
    }
    let admission = admission::apply(settings, config.online.admission.clone())?;
    let link = link::apply(settings, config.link.clone())?;
    Ok(config.admission(admission).link(link))
}

pub(super) fn check_address(settings: &Settings, name: &str) -> Result<(), Error> {
    let text = settings.text(name);
    let (host, port) = text.rsplit_once(':').unwrap_or(("", text));
    let cause = match (host, port.parse::<u16>()) {
        ("", Ok(port)) => format!("`{text}` has no host; did you mean `[::]:{port}`?"),
        (_, Ok(_)) => return Ok(()),
        (_, Err(_)) => format!("`{text}` is not `host:port`, with a port up to 65535"),
    };
    Err(settings.mistake(name, cause))
}

pub(super) fn certificate(settings: &Settings) -> Result<Option<Certificate>, Error> {
    let read = |name| {
        let path = settings.text(name);
        let bytes = (!path.is_empty()).then(|| FileKind::KEYS.read(path));
        (bytes.transpose()).map_err(|error| settings.mistake(name, format!("{path}: {error}")))
    };
    match (read("certificate")?, read("certificate_key")?) {
        (Some(chain), Some(key)) => Certificate::from_pem(chain, key)
            .map(Some)
            .map_err(|error| settings.mistake("certificate", error)),
        (Some(_), None) => Err(settings.mistake("certificate", "set `certificate_key` too")),
        (None, Some(_)) => Err(settings.mistake("certificate_key", "set `certificate` too")),
        (None, None) => Ok(None),
    }
}
