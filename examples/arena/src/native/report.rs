//! What is printed when a match ends.

use std::fmt;

use serde_json::{Value, json};
use tickwire::headless::Ticks;

/// The figures of one match, as `docs/reference/arena.md` defines them.
///
/// `None` is one that this process cannot know.
pub struct Report {
    pub seconds: f64,
    pub clients: usize,
    pub converged: Option<usize>,
    pub bytes_per_client_per_second: Option<f64>,
    pub state_transit_ms_p99: Option<f64>,
    pub corrections: Option<u64>,
    pub shots_seen_to_hit: Option<u64>,
    pub shots_confirmed: Option<u64>,
    pub late_inputs_percent: Option<f64>,
    pub migrations: usize,
    pub migration_ms: Option<u64>,
    pub ticks: Option<Ticks>,
    pub entities_loaded: Option<usize>,
}

impl Report {
    pub fn to_json(&self) -> Value {
        json!({
            "joined": self.clients > 0,
            "clients": self.clients,
            "converged": self.converged,
            "bytes_per_client_per_second": self.bytes_per_client_per_second.map(f64::round),
            "state_transit_ms_p99": self.state_transit_ms_p99,
            "corrections": self.corrections,
            "shots_seen_to_hit": self.shots_seen_to_hit,
            "shots_confirmed": self.shots_confirmed,
            "late_inputs_percent": self.late_inputs_percent,
            "migrations": self.migrations,
            "migration_ms": self.migration_ms,
            "entities_loaded": self.entities_loaded,
            "ticks": self.ticks.map(|ticks| ticks.total),
            "tick_overruns": self.ticks.map(|ticks| ticks.overruns),
            "ticks_late": self.ticks.map(|ticks| ticks.late),
            "tick_ms_p99": self.ticks.map(p99_ms),
        })
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "Played for {:.1} s", self.seconds)?;
        row(f, "clients", Some(self.clients), 0)?;
        row(f, "converged", self.converged, 0)?;
        let bytes = self.bytes_per_client_per_second;
        row(f, "bytes a second to each", bytes, 0)?;
        row(f, "state transit, p99 ms", self.state_transit_ms_p99, 1)?;
        row(f, "corrections", self.corrections, 0)?;
        row(f, "shots seen to hit", self.shots_seen_to_hit, 0)?;
        row(f, "shots confirmed", self.shots_confirmed, 0)?;
        row(f, "late inputs, %", self.late_inputs_percent, 2)?;
        if self.migrations > 0 {
            row(f, "migrations", Some(self.migrations), 0)?;
            row(f, "migration, ms", self.migration_ms, 0)?;
        }
        self.ticks.map_or(Ok(()), |ticks| {
            row(f, "entities loaded", self.entities_loaded, 0)?;
            row(f, "ticks", Some(ticks.total), 0)?;
            row(f, "tick overruns", Some(ticks.overruns), 0)?;
            row(f, "ticks late", Some(ticks.late), 0)?;
            row(f, "tick work, p99 ms", Some(p99_ms(ticks)), 2)
        })
    }
}

fn p99_ms(ticks: Ticks) -> f64 {
    ticks.p99.as_micros() as f64 / 1000.0
}

fn row(
    f: &mut fmt::Formatter<'_>,
    name: &str,
    value: Option<impl fmt::Display>,
    decimals: usize,
) -> fmt::Result {
    match value {
        Some(value) => writeln!(f, "  {name:<24}{value:>8.decimals$}"),
        None => writeln!(f, "  {name:<24}{:>8}", "unknown"),
    }
}
