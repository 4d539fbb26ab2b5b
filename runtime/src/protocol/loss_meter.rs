//! Measures the loss and rate of state datagrams, a second at a time.

use std::time::Duration;

use super::Stats;
use crate::clock::Tick;

const WINDOW: Duration = Duration::from_secs(1);

/// Packet loss and update rate, counted over fixed windows of a second.
#[derive(Debug, Default)]
pub(crate) struct LossMeter {
    start: Option<Duration>,
    /// The newest datagram known to have arrived: when the window began, and now.
    first: u64,
    newest: u64,
    arrived: u64,
    /// The ticks on which there was state, and the last of them.
    updates: u32,
    updated_on: Option<Tick>,
}

impl LossMeter {
    pub(crate) fn after(newest: u64) -> Self {
        Self {
            first: newest,
            newest,
            ..Self::default()
        }
    }

    /// The datagram of this number arrived.
    pub(crate) fn count_arrival(&mut self, number: u64) {
        self.newest = self.newest.max(number);
        self.arrived += 1;
    }

    /// There was state on this tick.
    pub(crate) fn count_update(&mut self, tick: Tick) {
        if self.updated_on < Some(tick) {
            self.updated_on = Some(tick);
            self.updates += 1;
        }
    }

    /// Writes the figures into `stats` whenever a window is over.
    pub(crate) fn poll(&mut self, now: Duration, stats: &mut Stats) {
        let elapsed = now - *self.start.get_or_insert(now);
        if elapsed >= WINDOW {
            // The server sends several datagrams a second even when idle, so none means all lost.
            let sent = (self.newest - self.first).max(1);
            stats.loss = (1.0 - self.arrived as f32 / sent as f32).max(0.0);
            stats.state_rate = self.updates as f32 / elapsed.as_secs_f32();
            (self.start, self.first, self.arrived, self.updates) = (Some(now), self.newest, 0, 0);
        }
    }
}
