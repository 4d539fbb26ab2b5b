//! Works out when a packet has passed a link's limited capacity.

use std::time::Duration;

use super::trace::{OPPORTUNITY_BYTES, Trace};

/// The default queue holds what the link carries in this many milliseconds.
const DEFAULT_QUEUE_MS: u64 = 250;

/// The default queue is never smaller than this.
const MIN_DEFAULT_QUEUE_BYTES: usize = 16 * 1024;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) enum Capacity {
    #[default]
    Unlimited,
    /// In bits per second.
    Rate(u64),
    Trace(Trace),
}

impl Capacity {
    pub(super) fn default_queue_bytes(&self) -> usize {
        let bits_per_second = match self {
            Self::Unlimited => return usize::MAX,
            Self::Rate(rate) => *rate,
            Self::Trace(trace) => trace.mean_bits_per_second(),
        };
        let bytes = (bits_per_second / 8).saturating_mul(DEFAULT_QUEUE_MS) / 1000;
        usize::try_from(bytes)
            .unwrap_or(usize::MAX)
            .max(MIN_DEFAULT_QUEUE_BYTES)
    }
}

/// The server of a FIFO queue: it passes packets one after another, at a rate or along a trace.
#[derive(Debug)]
pub(super) struct Bottleneck {
    capacity: Capacity,
    /// Time zero of a trace.
    origin: Duration,
    /// The trace's opportunity that is being filled, and the bytes already in it.
    opportunity: u64,
    used: usize,
}

impl Bottleneck {
    pub(super) fn new(capacity: Capacity, now: Duration) -> Self {
        Self {
            capacity,
            origin: now,
            opportunity: 0,
            used: 0,
        }
    }

    /// When a packet whose turn comes at `start` is through, or `None` if it never is.
    pub(super) fn serve(&mut self, start: Duration, bytes: usize) -> Option<Duration> {
        match &self.capacity {
            Capacity::Unlimited => Some(start),
            Capacity::Rate(rate) => {
                let nanos = (bytes as u64 * 8 * 1_000_000_000).checked_div(*rate)?;
                Some(start + Duration::from_nanos(nanos))
            }
            Capacity::Trace(trace) => {
                let first = trace.first_from(start.saturating_sub(self.origin));
                if first > self.opportunity {
                    (self.opportunity, self.used) = (first, 0);
                }
                self.used += bytes;
                while self.used > OPPORTUNITY_BYTES {
                    self.used -= OPPORTUNITY_BYTES;
                    self.opportunity += 1;
                }
                Some(self.origin + trace.time_of(self.opportunity))
            }
        }
    }
}
