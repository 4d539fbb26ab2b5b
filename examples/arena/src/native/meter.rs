//! Measures a match while it is played.

use std::{
    collections::{BTreeMap, VecDeque},
    time::{Duration, Instant},
};

use arena::{game::Arena, tally::Tally};
use tickwire::{Stats, prelude::*};

use super::report::Report;

/// Corrections do not count until a client has played for this long.
const WARM_UP: Duration = Duration::from_secs(1);
/// How many ticks' times are kept: a minute's, which no datagram outlives.
const KEPT_TICKS: usize = 3600;

/// One end's counts for a connection, as they were first and last seen.
struct Span {
    first: (Duration, Stats),
    last: (Duration, Stats),
    early_corrections: u64,
}

/// A span for each peer.
#[derive(Default)]
struct Spans(BTreeMap<PeerId, Span>);

impl Spans {
    fn sample(&mut self, peer: PeerId, now: Duration, stats: &Stats) {
        // The counts start again when a player resumes.
        if (self.0.get(&peer)).is_some_and(|span| stats.bytes_sent < span.last.1.bytes_sent) {
            self.0.remove(&peer);
        }
        let span = self.0.entry(peer).or_insert_with(|| Span {
            first: (now, stats.clone()),
            last: (now, stats.clone()),
            early_corrections: 0,
        });
        span.last = (now, stats.clone());
        if now - span.first.0 < WARM_UP {
            span.early_corrections = stats.corrections;
        }
    }

    /// How much a count grew, over all peers.
    fn growth(&self, count: fn(&Stats) -> u64) -> f64 {
        let growth = |span: &Span| count(&span.last.1) - count(&span.first.1);
        self.0.values().map(growth).sum::<u64>() as f64
    }

    /// The time that each peer played, added up.
    fn seconds(&self) -> f64 {
        let times = self.0.values().map(|span| span.last.0 - span.first.0);
        times.sum::<Duration>().as_secs_f64()
    }

    fn corrections(&self, peer: PeerId) -> Option<u64> {
        let span = self.0.get(&peer)?;
        Some(span.last.1.corrections - span.early_corrections)
    }
}

/// What has been measured so far.
#[derive(Default)]
pub struct Meter {
    pub shots: Tally,
    played: Duration,
    on_server: Spans,
    on_clients: Spans,
    /// For each server update that ran ticks: the last of them, and the instant just before it.
    ticks: VecDeque<(Tick, Instant)>,
    /// How many datagrams took each time, in tenths of a millisecond.
    transits: BTreeMap<u128, u64>,
    /// How long each change of host took, for each client.
    migrations: BTreeMap<PeerId, Vec<Duration>>,
}

impl Meter {
    /// Reads every connection's counts, `now` into the play.
    pub fn sample<'a>(
        &mut self,
        now: Duration,
        server: Option<&Session<Arena>>,
        bots: impl Iterator<Item = &'a Session<Arena>>,
    ) {
        self.played = now;
        for peer in server.map_or(Vec::new(), |server| server.world().peers()) {
            if let Some(stats) = server.and_then(|server| server.peer_stats(peer)) {
                self.on_server.sample(peer, now, stats);
            }
        }
        for (peer, stats) in bots.filter_map(|bot| bot.local_peer().zip(bot.stats())) {
            self.sample_client(peer, stats);
        }
    }

    /// Takes the counts of a client in this process.
    pub fn sample_client(&mut self, peer: PeerId, stats: &Stats) {
        self.on_clients.sample(peer, self.played, stats);
    }

    /// Notes that the server is on `tick` after an update that started at `before`.
    pub fn note_ticks(&mut self, tick: Tick, before: Instant) {
        if self.ticks.back().is_none_or(|&(last, _)| last < tick) {
            self.ticks.push_back((tick, before));
        }
        if self.ticks.len() > KEPT_TICKS {
            self.ticks.pop_front();
        }
    }

    /// Times the state that a client read in an update that ended at `after`.
    pub fn note_arrivals(&mut self, client: &Session<Arena>, after: Instant) {
        for arrival in client.arrivals() {
            let update = self.ticks.partition_point(|&(last, _)| last < arrival.tick);
            if let Some(&(_, sent)) = self.ticks.get(update) {
                let transit = (after - sent).saturating_sub(arrival.age);
                let tenths = transit.as_micros().div_ceil(100);
                *self.transits.entry(tenths).or_default() += 1;
            }
        }
    }

    pub fn note_migration(&mut self, peer: PeerId, time: Duration) {
        self.migrations.entry(peer).or_default().push(time);
    }

    /// How many clients have played: the server's, or else this process's.
    pub fn clients(&self) -> usize {
        self.on_server.0.len().max(self.on_clients.0.len())
    }

    pub fn report(&self, has_server: bool, converged: Option<usize>) -> Report {
        let (server, clients) = (&self.on_server, &self.on_clients);
        let has_clients = !clients.0.is_empty();
        let (ends, bytes) = if has_server {
            (server, server.growth(|stats| stats.bytes_sent))
        } else {
            (clients, clients.growth(|stats| stats.bytes_received))
        };
        // A client's own count is the fresher: it tells the server four times a second.
        let corrections = (ends.0.keys())
            .filter_map(|&peer| clients.corrections(peer).or(server.corrections(peer)))
            .reduce(|a, b| a + b);
        let late = server.growth(|stats| stats.inputs_late);
        Report {
            seconds: self.played.as_secs_f64(),
            clients: self.clients(),
            converged,
            bytes_per_client_per_second: ratio(bytes, ends.seconds()),
            state_transit_ms_p99: self.transit_p99(),
            corrections,
            shots_seen_to_hit: has_clients.then_some(self.shots.seen),
            shots_confirmed: (has_clients && has_server).then_some(self.shots.confirmed),
            late_inputs_percent: ratio(100.0 * late, server.growth(|stats| stats.inputs_due)),
            migrations: self.migrations.values().map(Vec::len).max().unwrap_or(0),
            migration_ms: self
                .migrations
                .values()
                .flatten()
                .max()
                .map(|it| it.as_millis() as u64),
            ticks: None,
            entities_loaded: None,
        }
    }

    fn transit_p99(&self) -> Option<f64> {
        let rank = (self.transits.values().sum::<u64>() * 99).div_ceil(100);
        let mut passed = 0;
        self.transits.iter().find_map(|(&tenths, count)| {
            passed += count;
            (passed >= rank).then_some(tenths as f64 / 10.0)
        })
    }
}

fn ratio(amount: f64, per: f64) -> Option<f64> {
    (per > 0.0).then(|| amount / per)
}
