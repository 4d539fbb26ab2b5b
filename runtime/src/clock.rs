//! Ticks, and the clocks that decide when they are due. Time is always an argument.

mod estimator;
mod rate_limiter;
mod round_trip;
mod slewed;

use std::{
    fmt,
    ops::{Add, Range},
    time::Duration,
};

pub(crate) use self::{
    estimator::Estimator, rate_limiter::RateLimiter, round_trip::RoundTrip, slewed::SlewedClock,
};
use crate::Wire;

/// The most time that one update makes up for. Ticks older than this are skipped, which bounds the
/// work after a stall and keeps every peer's tick in step with real time.
const MAX_CATCH_UP: Duration = Duration::from_millis(250);

/// A clock or a sample that is further off than this has stepped, and is not merely noisy.
const MAX_ERROR: Duration = Duration::from_millis(300);

/// Keeps a time that is exactly on a tick from rounding to just before it.
const ROUNDING: f64 = 1e-3;

/// A step of the fixed simulation clock, counted from the server's start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Wire)]
pub struct Tick(pub u64);

impl Tick {
    /// How many ticks have passed since `earlier`, or zero if it is not earlier.
    pub fn since(self, earlier: Tick) -> u64 {
        self.0.saturating_sub(earlier.0)
    }

    /// The last tick that a clock at `position` has reached.
    pub(crate) fn reached_at(position: f64) -> Tick {
        Tick((position + ROUNDING) as u64)
    }

    pub(crate) fn position(self) -> f64 {
        self.0 as f64
    }
}

impl Add<u64> for Tick {
    type Output = Tick;

    fn add(self, ticks: u64) -> Tick {
        Tick(self.0.saturating_add(ticks))
    }
}

impl fmt::Display for Tick {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// Ticks a second. Converts between durations and *positions*, which are fractional ticks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rate(pub(crate) u32);

impl Rate {
    pub(crate) fn ticks(self, time: Duration) -> f64 {
        time.as_secs_f64() * f64::from(self.0)
    }

    pub(crate) fn time(self, ticks: f64) -> Duration {
        Duration::try_from_secs_f64(ticks / f64::from(self.0)).unwrap_or_default()
    }

    /// The ticks after `last` that should run now that the clock is at `position`.
    pub(crate) fn due(self, last: Tick, position: f64) -> Range<u64> {
        let end = Tick::reached_at(position).0.saturating_add(1);
        let most = self.ticks(MAX_CATCH_UP).ceil() as u64 + 1;
        (last.0 + 1).max(end.saturating_sub(most))..end
    }
}

/// The number nearest to `expected` whose lowest `bits` bits are `low`.
///
/// Counters are 64 bits wide and never wrap; only their low bits travel.
pub(crate) fn widen(low: u64, bits: u32, expected: u64) -> u64 {
    let shift = 64 - bits;
    let distance = (low.wrapping_sub(expected) << shift) as i64 >> shift;
    expected.checked_add_signed(distance).unwrap_or(low)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counters_widen_across_a_wrap_in_both_directions() {
        assert_eq!(widen(2, 16, 0xffff), 0x1_0002);
        assert_eq!(widen(0xfffe, 16, 0x1_0003), 0xfffe);
        assert_eq!(widen(0xfffe, 16, 3), 0xfffe);
    }

    #[test]
    fn a_stall_skips_all_but_the_newest_ticks() {
        assert_eq!(Rate(60).due(Tick(10), 12.5), 11..13);
        assert_eq!(Rate(60).due(Tick(10), 1000.0), 985..1001);
        assert!(Rate(60).due(Tick(10), 9.0).is_empty());
    }
}
