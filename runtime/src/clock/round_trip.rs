//! The smoothed round-trip time of a connection.

use std::time::Duration;

/// Assumed until the first sample.
const INITIAL: Duration = Duration::from_millis(200);

/// Moving averages of the round trip and of its deviation, with TCP's weights.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RoundTrip {
    smoothed: Option<Duration>,
    deviation: Duration,
}

impl RoundTrip {
    pub(crate) fn observe(&mut self, sample: Duration) {
        let smoothed = self.smoothed.unwrap_or(sample);
        self.deviation = (self.deviation * 3 + smoothed.abs_diff(sample)) / 4;
        self.smoothed = Some((smoothed * 7 + sample) / 8);
    }

    pub(crate) fn smoothed(&self) -> Option<Duration> {
        self.smoothed
    }

    pub(crate) fn deviation(&self) -> Duration {
        self.deviation
    }

    /// How long an answer can take before it is more likely lost than late.
    pub(crate) fn patience(&self) -> Duration {
        self.smoothed.unwrap_or(INITIAL) + self.deviation * 2
    }
}
