//! A model of a network link, shared by the in-memory transport and the simulator under QUIC.

mod bottleneck;
#[cfg(online)]
mod control;
mod pipe;
mod trace;

use std::{path::Path, time::Duration};

pub(crate) use bottleneck::Capacity;
#[cfg(online)]
pub(crate) use control::LinkControl;
pub(super) use pipe::Pipe;
pub use trace::{Trace, TraceError};

/// What one direction of a link does to packets. The default is a perfect link.
///
/// A packet may first be lost. It then queues for the link's capacity, if that is limited, and
/// travels for the delay. A share is a number from 0 to 1: anything outside is clamped, and NaN
/// counts as 0.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Conditions {
    pub(crate) delay: Duration,
    pub(crate) jitter: Duration,
    pub(crate) loss: f64,
    burst_share: f64,
    burst_length: u32,
    pub(crate) duplicates: f64,
    pub(crate) reordering: f64,
    reordering_delay: Option<Duration>,
    pub(crate) capacity: Capacity,
    queue_bytes: Option<usize>,
}

impl Conditions {
    /// Delays every packet by this much, one way.
    pub fn delay(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// Delays each packet by a further uniform amount up to `jitter`. Packets keep their order.
    pub fn jitter(self, jitter: Duration) -> Self {
        Self { jitter, ..self }
    }

    /// Loses this share of packets, each independently.
    pub fn loss(mut self, share: f64) -> Self {
        self.loss = clamp_share(share);
        self
    }

    /// Loses this share of packets in runs of `length`, on top of [`loss`](Self::loss).
    /// A length of 0 counts as 1.
    pub fn burst_loss(mut self, share: f64, length: u32) -> Self {
        self.burst_share = clamp_share(share);
        self.burst_length = length.max(1);
        self
    }

    /// Delivers this share of packets twice.
    pub fn duplicates(mut self, share: f64) -> Self {
        self.duplicates = clamp_share(share);
        self
    }

    /// Holds this share of packets back by the [`reordering_delay`](Self::reordering_delay), so that later ones overtake them.
    pub fn reordering(mut self, share: f64) -> Self {
        self.reordering = clamp_share(share);
        self
    }

    /// How long a reordered packet is held back on average. Each is held for between half and one and a half times this. The default is 40 ms.
    pub fn reordering_delay(mut self, delay: Duration) -> Self {
        self.reordering_delay = Some(delay);
        self
    }

    pub(crate) fn mean_reordering_delay(&self) -> Duration {
        self.reordering_delay.unwrap_or(Duration::from_millis(40))
    }

    /// Limits the capacity, in place of any [`trace`](Self::trace). Each packet counts with 28
    /// bytes of UDP and IP headers. A bandwidth of 0 lets nothing through.
    pub fn bandwidth(mut self, bits_per_second: u64) -> Self {
        self.capacity = Capacity::Rate(bits_per_second);
        self
    }

    /// Sets how much may wait for a limited capacity. A packet that finds no room is lost.
    ///
    /// The default is what the link carries in 250 ms on average, and at least 16 KiB.
    pub fn queue_bytes(mut self, bytes: usize) -> Self {
        self.queue_bytes = Some(bytes);
        self
    }

    /// Follows a recorded capacity, in place of any [`bandwidth`](Self::bandwidth). The trace
    /// starts when the link first takes these conditions.
    pub fn trace(mut self, trace: Trace) -> Self {
        self.capacity = Capacity::Trace(trace);
        self
    }

    /// Whether every packet arrives once, in order and at once.
    pub(crate) fn is_perfect(&self) -> bool {
        let shares = [
            self.loss,
            self.burst_share,
            self.duplicates,
            self.reordering,
        ];
        shares == [0.0; 4]
            && self.delay.is_zero()
            && self.jitter.is_zero()
            && self.capacity == Capacity::Unlimited
    }
}

fn clamp_share(share: f64) -> f64 {
    if share.is_nan() {
        0.0
    } else {
        share.clamp(0.0, 1.0)
    }
}

/// Both directions of a simulated link. The builder methods set the two alike.
///
/// ```
/// # use std::time::Duration;
/// # use tickwire::prelude::*;
/// let mut link = Link::perfect().round_trip(Duration::from_millis(150)).loss(0.05);
/// link.up = link.up.bandwidth(256_000);
/// let config = Config::default().link(link);
/// ```
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
#[must_use]
pub struct Link {
    /// From the client to the server.
    pub up: Conditions,
    /// From the server to the client.
    pub down: Conditions,
}

impl Link {
    /// A link that delivers everything, in order and at once.
    pub fn perfect() -> Self {
        Self::default()
    }

    /// A link whose directions differ.
    pub fn new(up: Conditions, down: Conditions) -> Self {
        Self { up, down }
    }

    /// A 150 ms round trip with, each way, 30 ms of jitter, 10% loss, 2% duplicates and 2%
    /// reordering.
    pub fn bad() -> Self {
        Self::perfect()
            .round_trip(Duration::from_millis(150))
            .jitter(Duration::from_millis(30))
            .loss(0.1)
            .duplicates(0.02)
            .reordering(0.02)
    }

    /// Delays each direction by half of `round_trip`.
    pub fn round_trip(self, round_trip: Duration) -> Self {
        self.both(|way| way.delay(round_trip / 2))
    }

    /// Sets [`Conditions::jitter`] each way.
    pub fn jitter(self, jitter: Duration) -> Self {
        self.both(|way| way.jitter(jitter))
    }

    /// Sets [`Conditions::loss`] each way.
    pub fn loss(self, share: f64) -> Self {
        self.both(|way| way.loss(share))
    }

    /// Sets [`Conditions::burst_loss`] each way.
    pub fn burst_loss(self, share: f64, length: u32) -> Self {
        self.both(|way| way.burst_loss(share, length))
    }

    /// Sets [`Conditions::duplicates`] each way.
    pub fn duplicates(self, share: f64) -> Self {
        self.both(|way| way.duplicates(share))
    }

    /// Sets [`Conditions::reordering`] each way.
    pub fn reordering(self, share: f64) -> Self {
        self.both(|way| way.reordering(share))
    }

    /// Sets [`Conditions::reordering_delay`] each way.
    pub fn reordering_delay(self, delay: Duration) -> Self {
        self.both(|way| way.reordering_delay(delay))
    }

    /// Sets [`Conditions::bandwidth`] each way.
    pub fn bandwidth(self, bits_per_second: u64) -> Self {
        self.both(|way| way.bandwidth(bits_per_second))
    }

    /// Takes the capacity from the [`Trace`] files `PREFIX.down` and `PREFIX.up`.
    ///
    /// # Errors
    ///
    /// If either file cannot be read or is not a trace.
    pub fn with_trace_files(self, prefix: impl AsRef<Path>) -> Result<Self, TraceError> {
        let load = |suffix| {
            let mut path = prefix.as_ref().as_os_str().to_owned();
            path.push(suffix);
            Trace::load(path)
        };
        Ok(Self {
            down: self.down.trace(load(".down")?),
            up: self.up.trace(load(".up")?),
        })
    }

    fn both(self, change: impl Fn(Conditions) -> Conditions) -> Self {
        Self::new(change(self.up), change(self.down))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shares_are_clamped() {
        let way = Conditions::default()
            .loss(f64::NAN)
            .duplicates(7.0)
            .reordering(-1.0);
        assert_eq!((way.loss, way.duplicates, way.reordering), (0.0, 1.0, 0.0));
    }

    #[test]
    fn trace_suffixes_are_appended_to_a_prefix_with_dots() {
        let folder = std::env::temp_dir().join(format!("tickwire-trace-{}", std::process::id()));
        std::fs::create_dir_all(&folder).unwrap();
        std::fs::write(folder.join("lte.v1.down"), "1\n2\n").unwrap();
        let load = || Link::perfect().with_trace_files(folder.join("lte.v1"));
        let mistake = || load().unwrap_err().to_string();

        assert!(mistake().contains("lte.v1.up"));
        std::fs::write(folder.join("lte.v1.up"), b"5\n\xff\n").unwrap();
        assert!(mistake().contains("lte.v1.up, line 2"));
        std::fs::write(folder.join("lte.v1.up"), "5\n").unwrap();
        assert!(load().is_ok());
        std::fs::remove_dir_all(&folder).unwrap();
    }
}
