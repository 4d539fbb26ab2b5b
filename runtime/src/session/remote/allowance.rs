//! How much more one client may send. Past that it is dropped, so it cannot hold up the others.

use std::time::Duration;

use crate::{session::Config, world::Reason};

/// What handling a packet costs, in bytes, so that a flood of small ones is bounded too.
const PACKET_COST: usize = 128;

#[derive(Debug)]
pub(super) struct Allowance {
    calls: Bucket,
    bytes: Bucket,
}

impl Allowance {
    /// It holds a second's worth of each, and room for a call of `rpc_bytes` besides.
    pub(super) fn new(config: &Config, rpc_bytes: usize, now: Duration) -> Self {
        Self {
            calls: Bucket::new(config.calls_per_second.into(), 0.0, now),
            bytes: Bucket::new(
                config.receive_bytes_per_second as f64,
                rpc_bytes as f64,
                now,
            ),
        }
    }

    /// Counts a call or a message.
    pub(super) fn spend_call(&mut self, now: Duration) -> Result<(), Reason> {
        self.calls.spend(1.0, now)
    }

    /// Counts a packet, of which `bytes` have to be decoded.
    pub(super) fn spend_packet(&mut self, bytes: usize, now: Duration) -> Result<(), Reason> {
        self.bytes.spend((PACKET_COST + bytes) as f64, now)
    }
}

/// It refills steadily. A rate of zero is no limit.
#[derive(Debug)]
struct Bucket {
    per_second: f64,
    most: f64,
    left: f64,
    refilled_at: Duration,
}

impl Bucket {
    fn new(per_second: f64, spare: f64, now: Duration) -> Self {
        Self {
            per_second,
            most: per_second + spare,
            left: per_second + spare,
            refilled_at: now,
        }
    }

    fn spend(&mut self, amount: f64, now: Duration) -> Result<(), Reason> {
        let elapsed = now.saturating_sub(std::mem::replace(&mut self.refilled_at, now));
        self.left = (self.left + elapsed.as_secs_f64() * self.per_second).min(self.most) - amount;
        match self.left >= 0.0 || self.per_second == 0.0 {
            true => Ok(()),
            false => Err(Reason::TooManyCalls),
        }
    }
}
