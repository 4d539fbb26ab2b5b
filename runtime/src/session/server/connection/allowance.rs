//! Token buckets that limit what one client may send. Past them it is dropped, so it cannot hold up
//! the others.
//!
//! What an outage held up arrives all at once, though the client made it at a lawful rate. So each
//! limit has two buckets. The *burst* bucket holds a second's worth, and is waived after an outage.
//! The *sustained* bucket is deep enough for the longest outage, and is never waived, so a client
//! that feigns outages gains nothing on average.

use std::time::Duration;

use crate::{protocol::Reason, session::Config};

/// What handling a packet costs, in bytes, so that a flood of small ones is bounded too.
const PACKET_COST: usize = 128;
/// A gap this long in a steady flow of packets is an outage. One lost report makes it.
const OUTAGE: Duration = Duration::from_millis(150);
/// A flow on the streams is steady once it has come in this many updates without such a gap.
const STEADY_UPDATES: u32 = 3;

#[derive(Debug)]
pub(super) struct Allowance {
    calls: RateLimit,
    bytes: RateLimit,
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
        let depth = 2.0 * config.timeout.as_secs_f64();
        let bytes_per_second = config.receive_bytes_per_second as f64;
        Self {
            calls: RateLimit::new(config.calls_per_second.into(), 0.0, depth, now),
            bytes: RateLimit::new(bytes_per_second, rpc_bytes as f64, depth, now),
            timeout: config.timeout,
            waived_until: None,
            heard_at: now,
            flow: (now, 0),
        }
    }

    /// Counts a call or a message.
    pub(super) fn spend_call(&mut self, now: Duration) -> Result<(), Reason> {
        let verdict = self.calls.spend(1.0, now);
        self.judge(verdict, now)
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
        let verdict = self.bytes.spend((PACKET_COST + bytes) as f64, now);
        self.judge(verdict, now)
    }

    /// The link is or was just cut, in either direction.
    pub(super) fn note_outage(&mut self, now: Duration) {
        self.waived_until = Some(now.saturating_add(self.timeout));
    }

    fn judge(&mut self, verdict: Verdict, now: Duration) -> Result<(), Reason> {
        match verdict {
            Verdict::Within => Ok(()),
            Verdict::Burst if self.waived_until.is_some_and(|end| now <= end) => {
                // A slow link takes long to drain what the outage held up.
                self.note_outage(now);
                Ok(())
            }
            Verdict::Burst | Verdict::Sustained => Err(Reason::TooManyCalls),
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

/// Both buckets refill at one rate. A rate of zero is no limit.
#[derive(Debug)]
struct RateLimit {
    per_second: f64,
    burst: Bucket,
    sustained: Bucket,
    refilled_at: Duration,
}

#[derive(Debug)]
struct Bucket {
    left: f64,
    most: f64,
}

impl RateLimit {
    /// The sustained bucket is deeper by `depth` seconds, which a client has to earn.
    fn new(per_second: f64, spare: f64, depth: f64, now: Duration) -> Self {
        let left = per_second + spare;
        let bucket = |most| Bucket { left, most };
        Self {
            per_second,
            burst: bucket(left),
            sustained: bucket(left + per_second * depth),
            refilled_at: now,
        }
    }

    fn spend(&mut self, amount: f64, now: Duration) -> Verdict {
        let elapsed = now.saturating_sub(std::mem::replace(&mut self.refilled_at, now));
        let income = elapsed.as_secs_f64() * self.per_second;
        let [has_burst, has_sustained] = [&mut self.burst, &mut self.sustained].map(|bucket| {
            let held = (bucket.left + income).min(bucket.most);
            bucket.left = (held - amount).max(0.0);
            held >= amount
        });
        match (has_burst, has_sustained) {
            _ if self.per_second == 0.0 => Verdict::Within,
            (_, false) => Verdict::Sustained,
            (false, true) => Verdict::Burst,
            (true, true) => Verdict::Within,
        }
    }
}
