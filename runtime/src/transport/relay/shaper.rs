//! Traffic shaping: holds packets back until a bandwidth limit lets them through.
//!
//! Senders slow down for delay and not for loss. A limit that only dropped would never slow a bulk
//! message, and would lose the state and voice that travel beside it.

use std::{collections::BTreeMap, time::Duration};

use super::switch::Onward;
use crate::clock::RateLimiter;

/// How much of a limit may be spent at once. More would hide the limit from a sender for so long
/// that its window outgrew the queue.
const BURST: Duration = Duration::from_millis(50);

/// A packet that would wait longer for one limit is dropped.
const MAX_WAIT: Duration = Duration::from_secs(1);

/// The most memory that waiting packets take in all, and what each counts for beyond its bytes.
const MAX_QUEUED_BYTES: usize = 128 * 1024 * 1024;
const PACKET_OVERHEAD: usize = 256;

/// Books a packet's turn at a limit and gives its time, unless that is too far off.
pub(super) fn book(
    limiter: &mut RateLimiter,
    now: Duration,
    bytes: usize,
    bits_per_second: u64,
) -> Option<Duration> {
    let cost = RateLimiter::cost(bytes as u64 * 8, bits_per_second)?;
    let wait = limiter.debt(now).saturating_sub(BURST);
    (wait <= MAX_WAIT).then(|| {
        limiter.spend(cost, now);
        now + wait
    })
}

/// Packets that wait for their turns, each with where it goes then.
#[derive(Default)]
pub(super) struct DelayQueue {
    /// By turn, and then by arrival.
    packets: BTreeMap<(Duration, u64), (Onward, Vec<u8>)>,
    arrivals: u64,
    bytes: usize,
}

impl DelayQueue {
    /// Returns whether there was room.
    pub(super) fn push(&mut self, turn: Duration, next: Onward, packet: &[u8]) -> bool {
        let bytes = self.bytes + packet.len() + PACKET_OVERHEAD;
        if bytes > MAX_QUEUED_BYTES {
            return false;
        }
        (self.bytes, self.arrivals) = (bytes, self.arrivals + 1);
        (self.packets).insert((turn, self.arrivals), (next, packet.to_vec()));
        true
    }

    pub(super) fn next_turn(&self) -> Option<Duration> {
        self.packets.keys().next().map(|&(turn, _)| turn)
    }

    /// Takes a packet whose turn has come.
    pub(super) fn pop(&mut self, now: Duration) -> Option<(Onward, Vec<u8>)> {
        let first = self.packets.first_entry().filter(|it| it.key().0 <= now)?;
        let (next, packet) = first.remove();
        self.bytes -= packet.len() + PACKET_OVERHEAD;
        Some((next, packet))
    }
}
