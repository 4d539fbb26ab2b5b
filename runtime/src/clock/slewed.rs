//! A clock that follows a moving offset from the local one, without jerks.

use std::time::Duration;

use super::Rate;

/// The clock closes its error over about this long.
const SETTLING: Duration = Duration::from_millis(250);
/// The most that the clock runs fast or slow, as a share of real time.
const MAX_SLEW: f64 = 0.15;
/// A larger error is closed at once: by a jump forwards, or by standing still.
const MAX_ERROR: Duration = Duration::from_millis(300);

/// Positions and offsets are in ticks. The position never decreases.
#[derive(Debug)]
pub(crate) struct SlewedClock {
    rate: Rate,
    last: Option<(Duration, f64)>,
}

impl SlewedClock {
    pub(crate) fn new(rate: Rate) -> Self {
        Self { rate, last: None }
    }

    /// Moves towards `offset` from the local clock. Returns the position at `now`.
    pub(crate) fn advance(&mut self, now: Duration, offset: f64) -> f64 {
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
}
