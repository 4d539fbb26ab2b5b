//! A clock that follows a moving offset from the local one, without jerks.

use std::time::Duration;

use super::{MAX_ERROR, Rate};

/// The clock closes its error over about this long.
const SETTLING: Duration = Duration::from_millis(250);
/// The most that the clock runs fast or slow, as a share of real time.
const MAX_SLEW: f64 = 0.15;

/// Clock slewing, as in NTP. Positions and offsets are in ticks. The position never decreases.
#[derive(Debug)]
pub(crate) struct SlewedClock {
    rate: Rate,
    last: Option<(Duration, f64)>,
    /// Whether it has lost its target, and will meet it by a jump forwards or by standing still.
    is_adrift: bool,
}

impl SlewedClock {
    pub(crate) fn new(rate: Rate) -> Self {
        Self {
            rate,
            last: None,
            is_adrift: false,
        }
    }

    /// Moves towards `offset` from the local clock, but not past `ceiling`. Returns the position at
    /// `now`.
    pub(crate) fn advance(&mut self, now: Duration, offset: f64, ceiling: f64) -> f64 {
        let target = self.rate.ticks(now) + offset;
        let (then, before) = self.last.unwrap_or((now, target.min(ceiling)));
        let elapsed = self.rate.ticks(now.saturating_sub(then));
        let error = target - (before + elapsed);
        let share = (elapsed / self.rate.ticks(SETTLING)).min(1.0);
        let most = elapsed * MAX_SLEW;
        let wanted = match self.is_adrift || error.abs() > self.rate.ticks(MAX_ERROR) {
            true => target,
            false => before + elapsed + (error * share).clamp(-most, most),
        };
        let position = wanted.min(ceiling).max(before);
        (self.last, self.is_adrift) = (Some((now, position)), position != wanted);
        position
    }
}
