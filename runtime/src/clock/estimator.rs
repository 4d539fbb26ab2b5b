//! Estimates the offset between two clocks from noisy samples.

use std::{collections::VecDeque, time::Duration};

use super::{MAX_ERROR, Rate};

/// How long a sample counts.
const WINDOW: Duration = Duration::from_millis(2500);
/// Bounds the samples when they come faster than any tick rate.
const MAX_SAMPLES: usize = 256;
/// One sample in this many may lie beyond the extreme.
const OUTLIER_ONE_IN: usize = 64;
/// The most that jitter adds to the median. An outage is not worth waiting out.
const MAX_SPREAD: Duration = Duration::from_millis(150);
/// Once every sample for this long has been far from the median, the earlier ones no longer count.
const STEP_PROOF: Duration = Duration::from_millis(250);

/// Offsets, in ticks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Estimate {
    pub(crate) median: f64,
    /// The highest or lowest, outliers aside.
    pub(crate) extreme: f64,
}

/// A sliding-window median and percentile filter.
#[derive(Debug)]
pub(crate) struct Estimator {
    max_spread: f64,
    max_error: f64,
    /// Since when every sample has been far from the median.
    astray_since: Option<Duration>,
    /// 1 to find the highest, and -1 the lowest.
    sign: f64,
    /// When each sample came, and its offset times `sign`.
    samples: VecDeque<(Duration, f64)>,
    sorted: Vec<f64>,
    estimate: Option<Estimate>,
}

impl Estimator {
    pub(crate) fn of_highest(rate: Rate) -> Self {
        Self {
            max_spread: rate.ticks(MAX_SPREAD),
            max_error: rate.ticks(MAX_ERROR),
            astray_since: None,
            sign: 1.0,
            samples: VecDeque::with_capacity(MAX_SAMPLES),
            sorted: Vec::with_capacity(MAX_SAMPLES),
            estimate: None,
        }
    }

    pub(crate) fn of_lowest(rate: Rate) -> Self {
        Self {
            sign: -1.0,
            ..Self::of_highest(rate)
        }
    }

    pub(crate) fn observe(&mut self, now: Duration, offset: f64) {
        let error = self.estimate().map_or(0.0, |it| offset - it.median);
        self.astray_since =
            (error.abs() > self.max_error).then(|| self.astray_since.unwrap_or(now));
        let stepped_at = self.astray_since.take_if(|it| *it + STEP_PROOF <= now);
        let oldest = stepped_at.unwrap_or(now.saturating_sub(WINDOW));
        while self.samples.len() >= MAX_SAMPLES
            || self.samples.front().is_some_and(|&(at, _)| at < oldest)
        {
            self.samples.pop_front();
        }
        self.samples.push_back((now, offset * self.sign));
        self.estimate = None;
    }

    /// `None` until there is a sample.
    pub(crate) fn estimate(&mut self) -> Option<Estimate> {
        if self.estimate.is_none() && !self.samples.is_empty() {
            self.sorted.clear();
            self.sorted
                .extend(self.samples.iter().map(|sample| sample.1));
            let count = self.sorted.len();
            let mut nth = |n| *self.sorted.select_nth_unstable_by(n, f64::total_cmp).1;
            let median = nth((count - 1) / 2);
            let extreme = nth(count - 1 - count / OUTLIER_ONE_IN).min(median + self.max_spread);
            self.estimate = Some(Estimate {
                median: median * self.sign,
                extreme: extreme * self.sign,
            });
        }
        self.estimate
    }
}
