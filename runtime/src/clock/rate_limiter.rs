//! The one rate limiter, which the relay, calls, messages and voice share.

use std::time::Duration;

/// A token bucket, kept as the time at which it will be full again. That is the generic cell rate
/// algorithm (ITU-T I.371), which needs no refilling.
///
/// Amounts are times: what is spent [costs](Self::cost) as long as the rate takes to earn it back,
/// and a bucket's depth is how long it takes to fill.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct RateLimiter {
    full_at: Duration,
}

impl RateLimiter {
    /// How long `amount` takes to earn, in whole nanoseconds, which errs towards the sender. `None` at a rate of zero.
    pub(crate) fn cost(amount: u64, per_second: u64) -> Option<Duration> {
        (amount.saturating_mul(1_000_000_000).checked_div(per_second)).map(Duration::from_nanos)
    }

    /// A bucket that is `debt` short of full.
    pub(crate) fn owing(debt: Duration, now: Duration) -> Self {
        let full_at = now.saturating_add(debt);
        Self { full_at }
    }

    pub(crate) fn debt(self, now: Duration) -> Duration {
        self.full_at.saturating_sub(now)
    }

    pub(crate) fn spend(&mut self, cost: Duration, now: Duration) {
        *self = Self::owing(self.debt(now) + cost, now);
    }

    /// Spends, if a bucket of this `depth` holds that much. Returns whether it did.
    pub(crate) fn try_spend(&mut self, cost: Duration, depth: Duration, now: Duration) -> bool {
        let has_enough = self.debt(now) + cost <= depth;
        if has_enough {
            self.spend(cost, now);
        }
        has_enough
    }
}
