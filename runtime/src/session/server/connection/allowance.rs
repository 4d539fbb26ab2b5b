//! Token buckets that limit what one client may send. Past them it is dropped, so it cannot hold up
//! the others.
//!
//! What an outage held up arrives all at once, though the client made it at a lawful rate. So each
//! limit has two buckets. The *burst* bucket holds a second's worth, and is waived after an outage.
//! The *sustained* bucket is deep enough for the longest outage, and is never waived, so a client
//! that feigns outages gains nothing on average.

use std::time::Duration;

use crate::{clock::RateLimiter, config::Config, protocol::Reason};

/// What handling a packet costs, in bytes, so that a flood of small ones is bounded too.
const PACKET_COST: usize = 128;
/// A gap this long in a steady flow of packets is an outage. One lost report makes it.
const OUTAGE: Duration = Duration::from_millis(150);
/// A flow on the streams is steady once it has come in this many updates without such a gap.
const STEADY_UPDATES: u32 = 3;
/// Keeps the sustained bucket finite where the timeout is not.
const MAX_OUTAGE: Duration = Duration::from_secs(24 * 3600);

/// One client's limits on calls and on bytes.
#[derive(Debug)]
pub(super) struct Allowance {
    calls: Buckets,
    bytes: Buckets,
    timeout: Duration,
    /// The burst buckets are waived until then.
    waived_until: Option<Duration>,
    heard_at: Duration,
    /// When a stream last brought something, and in how many updates since the last gap.
    flow: (Duration, u32),
}

impl Allowance {
    /// A burst is a second's worth of each, and a call of `rpc_bytes` besides.
    pub(super) fn new(config: &Config, rpc_bytes: usize, now: Duration) -> Self {
        // Retransmission backs off, so reliable data can be up to twice as late as an outage is long.
        let outage = 2 * config.timeout.min(MAX_OUTAGE);
        let bytes_per_second = config.receive_bytes_per_second as u64;
        Self {
            calls: Buckets::new(config.calls_per_second.into(), 0, outage, now),
            bytes: Buckets::new(bytes_per_second, rpc_bytes as u64, outage, now),
            timeout: config.timeout,
            waived_until: None,
            heard_at: now,
            flow: (now, 0),
        }
    }

    /// Counts a call or a message.
    pub(super) fn spend_call(&mut self, now: Duration) -> Result<(), Reason> {
        let verdict = self.calls.spend(1, now);
        self.judge("calls_per_second", verdict, now)
    }

    /// Counts a packet, of which `bytes` have to be decoded.
    pub(super) fn spend_packet(
        &mut self,
        bytes: usize,
        is_on_stream: bool,
        now: Duration,
    ) -> Result<(), Reason> {
        // A client reports ten times a second, so any gap is the link's or a stalled process's.
        let mut was_cut = now.saturating_sub(std::mem::replace(&mut self.heard_at, now)) > OUTAGE;
        if is_on_stream && now > self.flow.0 {
            let has_gap = now - self.flow.0 > OUTAGE;
            was_cut |= has_gap && self.flow.1 >= STEADY_UPDATES;
            let updates = if has_gap { 0 } else { self.flow.1 };
            self.flow = (now, updates.saturating_add(1));
        }
        if was_cut {
            self.note_outage(now);
        }
        let verdict = self.bytes.spend((PACKET_COST + bytes) as u64, now);
        self.judge("receive_bytes_per_second", verdict, now)
    }

    /// The client has resumed. What it did while it was away comes all at once.
    pub(super) fn note_resume(&mut self, now: Duration) {
        let away = now.saturating_sub(self.heard_at).min(MAX_OUTAGE);
        for buckets in [&mut self.calls, &mut self.bytes] {
            let [(_, burst), (_, sustained)] = &mut buckets.buckets;
            *sustained = (*sustained).max(*burst + away);
        }
        self.note_outage(now);
    }

    /// The link is or was just cut, in either direction.
    pub(super) fn note_outage(&mut self, now: Duration) {
        self.waived_until = Some(now.saturating_add(self.timeout));
    }

    fn judge(&mut self, limit: &str, verdict: Verdict, now: Duration) -> Result<(), Reason> {
        match verdict {
            Verdict::Within => Ok(()),
            Verdict::Burst if self.waived_until.is_some_and(|end| now <= end) => {
                // A slow link takes long to drain what the outage held up.
                self.note_outage(now);
                Ok(())
            }
            Verdict::Burst | Verdict::Sustained => {
                tracing::warn!(limit, "a client is over a limit");
                Err(Reason::TooManyCalls)
            }
        }
    }
}

/// Which bucket has run dry.
#[derive(Clone, Copy)]
enum Verdict {
    Within,
    Burst,
    Sustained,
}

/// The burst and the sustained bucket, each with its depth. A rate of zero is no limit.
#[derive(Debug)]
struct Buckets {
    per_second: u64,
    buckets: [(RateLimiter, Duration); 2],
}

impl Buckets {
    /// The sustained bucket is deeper by an `outage`, which a client has to earn.
    fn new(per_second: u64, spare: u64, outage: Duration, now: Duration) -> Self {
        let burst =
            Duration::from_secs(1) + RateLimiter::cost(spare, per_second).unwrap_or_default();
        let buckets =
            [Duration::ZERO, outage].map(|more| (RateLimiter::owing(more, now), burst + more));
        Self {
            per_second,
            buckets,
        }
    }

    fn spend(&mut self, amount: u64, now: Duration) -> Verdict {
        let Some(cost) = RateLimiter::cost(amount, self.per_second) else {
            return Verdict::Within;
        };
        match self.buckets.each_mut().map(|(limiter, depth)| {
            let had_enough = limiter.try_spend(cost, *depth, now);
            if !had_enough {
                *limiter = RateLimiter::owing(*depth, now);
            }
            had_enough
        }) {
            [_, false] => Verdict::Sustained,
            [false, true] => Verdict::Burst,
            [true, true] => Verdict::Within,
        }
    }
}
