//! What a dedicated server counts for Prometheus.

use std::{collections::BTreeMap, sync::atomic::AtomicU64};

use prometheus_client::{
    metrics::{
        counter::Counter,
        gauge::Gauge,
        histogram::{Histogram, exponential_buckets},
    },
    registry::{Metric, Registry},
};

use crate::{Event, Game, PeerId, Session, Warning};

/// Registers a new metric, and gives a handle to it.
pub(super) fn add<M: Metric + Clone + Default>(
    registry: &mut Registry,
    name: &str,
    help: &str,
) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}

pub(super) struct Metrics {
    pub(super) ticks: Counter,
    pub(super) overruns: Counter,
    pub(super) late: Counter,
    pub(super) work: Histogram,
    players: Gauge,
    away: Gauge,
    joins: Counter,
    resumes: Counter,
    panics: Counter,
    busy: Gauge<f64, AtomicU64>,
    /// Bytes sent, bytes received, late inputs and sends that were shed.
    totals: [Counter; 4],
    /// What each connection has added to those so far.
    counted: BTreeMap<PeerId, [u64; 4]>,
}

impl Metrics {
    pub(super) fn new() -> (Self, Registry) {
        let mut registry = Registry::with_prefix("tickwire");
        let all = &mut registry;
        let work = Histogram::new(exponential_buckets(0.000_25, 2.0, 11));
        all.register(
            "tick_seconds",
            "The work of each turn of the loop",
            work.clone(),
        );
        let metrics = Self {
            ticks: add(all, "ticks", "Ticks since the start"),
            overruns: add(
                all,
                "tick_overruns",
                "Turns whose work took longer than a tick",
            ),
            late: add(
                all,
                "ticks_late",
                "Ticks that began a whole tick late or were skipped",
            ),
            work,
            players: add(all, "players", "Players on the roster"),
            away: add(
                all,
                "players_away",
                "Players whose places are kept while they resume",
            ),
            joins: add(all, "joins", "Players admitted"),
            resumes: add(all, "resumes", "Players who resumed"),
            panics: add(all, "handler_panics", "Panics over what a player sent"),
            busy: add(
                all,
                "busy_ratio",
                "The share of its time that the loop works",
            ),
            totals: [
                add(all, "sent_bytes", "Bytes sent, without QUIC, UDP or IP"),
                add(
                    all,
                    "received_bytes",
                    "Bytes received, without QUIC, UDP or IP",
                ),
                add(all, "inputs_late", "Inputs that had to be guessed"),
                add(
                    all,
                    "sends_shed",
                    "Sends on which overload kept state from a client",
                ),
            ],
            counted: BTreeMap::new(),
        };
        (metrics, registry)
    }

    pub(super) fn count(&mut self, event: &Event) {
        match event {
            Event::PeerJoined(_) => _ = self.joins.inc(),
            Event::PeerResumed(peer) => {
                self.resumes.inc();
                self.counted.remove(peer);
            }
            Event::PeerLeft { peer, .. } => _ = self.counted.remove(peer),
            Event::Warning(Warning::HandlerPanicked { .. }) => _ = self.panics.inc(),
            _ => {}
        }
    }

    pub(super) fn sample<G: Game>(&mut self, session: &Session<G>) {
        let peers = session.world().peers();
        let away = peers.iter().filter(|&&peer| session.world().is_away(peer));
        self.away.set(away.count() as i64);
        self.busy
            .set(session.load().map_or(0.0, |it| it.busy.into()));
        self.players.set(peers.len() as i64);
        for peer in peers {
            if let Some(stats) = session.peer_stats(peer) {
                let now = [
                    stats.bytes_sent,
                    stats.bytes_received,
                    stats.inputs_late,
                    stats.sends_shed,
                ];
                let before = self.counted.insert(peer, now).unwrap_or_default();
                for (index, total) in self.totals.iter().enumerate() {
                    total.inc_by(now[index].saturating_sub(before[index]));
                }
            }
        }
    }
}
