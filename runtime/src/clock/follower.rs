//! A client's clock that follows the server's at a safe distance.

use std::{collections::VecDeque, time::Duration};

use super::Rate;

/// How long a sample counts.
const WINDOW: Duration = Duration::from_millis(2500);
/// Bounds the samples when they come faster than any tick rate.
const MAX_SAMPLES: usize = 256;
/// One sample in this many may be worse than the estimate.
const OUTLIER_ONE_IN: usize = 64;
/// The most that jitter adds to the median. An outage is not worth waiting out.
const MAX_SPREAD: Duration = Duration::from_millis(150);
/// The clock closes its error over about this long.
const SETTLING: Duration = Duration::from_millis(250);
/// The most that the clock runs fast or slow, as a share of real time.
const MAX_SLEW: f64 = 0.15;
/// A larger error is closed at once: by a jump forwards, or by standing still.
const MAX_ERROR: Duration = Duration::from_millis(300);

/// Estimates an offset from the local clock out of noisy samples, and slews towards it.
///
/// Positions and offsets are in ticks. The position never decreases.
#[derive(Debug)]
pub(crate) struct Follower {
    rate: Rate,
    /// 1 if larger offsets are the safe ones, and -1 if smaller ones are.
    safe_side: f64,
    /// When each sample came, and its offset times `safe_side`.
    samples: VecDeque<(Duration, f64)>,
    sorted: Vec<f64>,
    estimate: Option<Estimate>,
    last: Option<(Duration, f64)>,
}

#[derive(Clone, Copy, Debug)]
struct Estimate {
    median: f64,
    safe: f64,
}

impl Follower {
    /// A clock that stays ahead of nearly every sample.
    pub(crate) fn ahead(rate: Rate) -> Self {
        Self::new(rate, 1.0)
    }

    /// A clock that stays behind nearly every sample.
    pub(crate) fn behind(rate: Rate) -> Self {
        Self::new(rate, -1.0)
    }

    fn new(rate: Rate, safe_side: f64) -> Self {
        Self {
            rate,
            safe_side,
            samples: VecDeque::new(),
            sorted: Vec::new(),
            estimate: None,
            last: None,
        }
    }

    pub(crate) fn observe(&mut self, now: Duration, offset: f64) {
        while self.samples.len() >= MAX_SAMPLES
            || self
                .samples
                .front()
                .is_some_and(|&(at, _)| at + WINDOW < now)
        {
            self.samples.pop_front();
        }
        self.samples.push_back((now, offset * self.safe_side));
        self.estimate = None;
    }

    /// The typical offset, once there is a sample.
    pub(crate) fn median(&mut self) -> Option<f64> {
        Some(self.estimate()?.median * self.safe_side)
    }

    /// Moves towards the safe offset and `margin` beyond it. Returns the position at `now`.
    pub(crate) fn advance(&mut self, now: Duration, margin: f64) -> Option<f64> {
        let offset = (self.estimate()?.safe + margin) * self.safe_side;
        Some(self.advance_to(now, offset))
    }

    /// Moves towards `offset`. Returns the position at `now`.
    pub(crate) fn advance_to(&mut self, now: Duration, offset: f64) -> f64 {
        let target = self.rate.ticks(now) + offset;
        let position = self.last.map_or(target, |(then, position)| {
            let elapsed = self.rate.ticks(now.saturating_sub(then));
            let error = target - (position + elapsed);
            if error.abs() > self.rate.ticks(MAX_ERROR) {
                return target.max(position);
            }
            let share = (elapsed / self.rate.ticks(SETTLING)).min(1.0);
            let most = elapsed * MAX_SLEW;
            position + elapsed + (error * share).clamp(-most, most)
        });
        self.last = Some((now, position));
        position
    }

    fn estimate(&mut self) -> Option<Estimate> {
        if self.estimate.is_none() && !self.samples.is_empty() {
            self.sorted.clear();
            self.sorted
                .extend(self.samples.iter().map(|sample| sample.1));
            let count = self.sorted.len();
            let mut nth = |n| *self.sorted.select_nth_unstable_by(n, f64::total_cmp).1;
            let median = nth((count - 1) / 2);
            let worst = nth(count - 1 - count / OUTLIER_ONE_IN);
            let safe = worst.min(median + self.rate.ticks(MAX_SPREAD));
            self.estimate = Some(Estimate { median, safe });
        }
        self.estimate
    }
}
