//! What a server and a relay both do for whoever runs them: log, answer probes and obey signals.

use std::{
    fmt,
    io::{self, Write},
    net::{SocketAddr, TcpListener},
    sync::{Arc, Mutex, OnceLock},
    time::{Duration, Instant},
};

use prometheus_client::registry::Registry;
use tokio::sync::watch;
use tracing::level_filters::LevelFilter;

use super::{
    Error, Setting, Settings,
    agones::{Players, Sidecar},
    http, signals,
    standard::check_address,
};
use crate::{
    StartError,
    transport::{Worker, lock},
};

/// A main loop that has not come round for this long is unhealthy.
const MAX_STALL: Duration = Duration::from_secs(3);

pub(super) fn declare() -> Vec<Setting> {
    let levels = &["info", "off", "error", "warn", "debug", "trace"];
    vec![
        Setting::address("metrics", "Serve /metrics and /health at host:port"),
        Setting::choice("log_level", levels, "The least that is logged"),
        Setting::choice(
            "log_format",
            &["text", "json"],
            "How logs are written to standard error",
        ),
    ]
}

pub(super) fn check(settings: &Settings) -> Result<(), Error> {
    (settings.some_text("metrics")).map_or(Ok(()), |_| check_address(settings, "metrics"))
}

/// Prints a line for whoever started the program, who may have stopped reading.
pub(super) fn announce(line: fmt::Arguments<'_>) {
    let _ = writeln!(io::stdout(), "{line}");
}

/// A watchdog's heartbeat: when the main loop last came round.
#[derive(Clone)]
pub(super) struct Pulse(Arc<Mutex<Option<Instant>>>);

impl Pulse {
    pub(super) fn beat(&self) {
        *lock(&self.0) = Some(Instant::now());
    }

    pub(super) fn is_healthy(&self) -> bool {
        lock(&self.0).is_some_and(|last| last.elapsed() < MAX_STALL)
    }
}

/// The thread that answers probes, waits for signals and talks to Agones. Dropping it tells Agones,
/// and closes the port.
pub(super) struct Service {
    pub(super) pulse: Pulse,
    pub(super) metrics_address: Option<SocketAddr>,
    pub(super) players: watch::Sender<Players>,
    /// Whether Agones has given this server to a match.
    pub(super) is_allocated: watch::Receiver<bool>,
    signal: Arc<OnceLock<&'static str>>,
    _worker: Worker,
}

impl Service {
    /// Sends logs to standard error, unless the program has its own subscriber.
    pub(super) fn start_logs(settings: &Settings) {
        let level = settings.text("log_level").parse();
        let logs = tracing_subscriber::fmt()
            .with_writer(io::stderr)
            .log_internal_errors(false)
            .with_max_level(level.unwrap_or(LevelFilter::INFO));
        let _ = match settings.text("log_format") {
            "json" => logs.json().flatten_event(true).try_init(),
            _ => logs.try_init(),
        };
    }

    pub(super) fn start(settings: &Settings, registry: Registry) -> Result<Self, Error> {
        let mut worker = Worker::new().map_err(StartError::Connect)?;
        let first_signal = worker.enter(signals::listen).map_err(StartError::Connect)?;
        let signal = Arc::new(OnceLock::new());
        let address = settings.some_text("metrics");
        let listener = worker.enter(|| address.map(listen)).transpose()?;
        let metrics_address = listener.as_ref().and_then(|it| it.local_addr().ok());
        let pulse = Pulse(Arc::default());
        let (players, roster) = watch::channel(Players::new());
        let (allocation, is_allocated) = watch::channel(false);

        let probes = listener.map(|listener| http::serve(listener, registry, pulse.clone()));
        let (sidecar, health) = (settings.agones_port.map(Sidecar), pulse.clone());
        let (stop, received) = (worker.stop_signal(), signal.clone());
        let main = async move {
            tokio::spawn(async move { received.set(first_signal.await) });
            probes.map(tokio::spawn);
            let reports =
                sidecar.map(|sidecar| tokio::spawn(sidecar.report(health, roster, allocation)));
            stop.wait().await;
            if let Some((sidecar, reports)) = sidecar.zip(reports) {
                reports.abort();
                sidecar.shut_down().await;
            }
        };
        worker.start(main).map_err(StartError::Connect)?;
        Ok(Self {
            pulse,
            metrics_address,
            players,
            is_allocated,
            signal,
            _worker: worker,
        })
    }

    pub(super) fn announce_metrics(&self) {
        if let Some(address) = self.metrics_address {
            announce(format_args!("Metrics on {address}"));
        }
    }

    /// The name of the signal that has told the process to stop.
    pub(super) fn signal(&self) -> Option<&'static str> {
        self.signal.get().copied()
    }
}

fn listen(address: &str) -> Result<tokio::net::TcpListener, StartError> {
    let listener = TcpListener::bind(address).and_then(|listener| {
        listener.set_nonblocking(true)?;
        tokio::net::TcpListener::from_std(listener)
    });
    let address = address.to_owned();
    listener.map_err(|cause| StartError::Listen { address, cause })
}
