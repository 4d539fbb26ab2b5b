//! Passes other players' messages on to one client, with what the server's own traffic leaves of
//! the link.
//!
//! They have streams of their own, and a rate that follows queueing delay as that of state does. So
//! however much a player sends, nothing of the server's waits behind it, here or on the way.

use std::time::Duration;

use super::MessageSender;
use crate::{
    protocol::LoggedSink,
    transport::{Budget, Streams},
};

/// The server's own traffic leaves them at least this share of the rate, so that they never starve.
const LEAST_SHARE: usize = 8;
/// An unreliable message that has not begun to leave by then is lost, lest one slow recipient use up
/// its sender's room.
const MAX_UNRELIABLE_WAIT: Duration = Duration::from_secs(1);

/// A lower-than-best-effort sender for the messages that one client gets from other players.
#[derive(Debug)]
pub(crate) struct Relayed {
    pub(crate) outbound: MessageSender,
    /// The rate of the whole link.
    pub(crate) budget: Budget,
    /// The bytes that may leave before the next sending.
    credit: isize,
    /// The bytes that have been relayed: in datagrams, and in all.
    datagram_bytes: u64,
    relayed_bytes: u64,
    /// As of the last sending: what the server had sent of its own, and what the streams had taken.
    own_bytes: u64,
    taken: u64,
}

impl Relayed {
    pub(crate) fn new(outbound: MessageSender, budget: Budget) -> Self {
        Self {
            outbound,
            budget,
            credit: 0,
            datagram_bytes: 0,
            relayed_bytes: 0,
            own_bytes: 0,
            taken: 0,
        }
    }

    /// Earns one sending's credit. The link has `taken` this much on streams, and the connection has
    /// `sent` this much of everything.
    pub(crate) fn refill(&mut self, now: Duration, taken: u64, sent: u64, is_silent: bool) {
        let newly_taken = taken.saturating_sub(self.taken);
        self.taken += newly_taken;
        self.outbound.grant(newly_taken as usize / LEAST_SHARE);
        let streams = Streams {
            taken: taken + self.datagram_bytes,
            is_busy: false,
        };
        let allowance = self.budget.poll(now, streams, is_silent);
        let own_bytes = sent - self.relayed_bytes;
        let own = (own_bytes - std::mem::replace(&mut self.own_bytes, own_bytes)) as usize;
        let income = allowance.income.unsigned_abs() / 8;
        let charge = own.min(income - income / LEAST_SHARE);
        self.budget.reserve(charge, !self.outbound.is_empty());
        self.credit = allowance.credit / 8 - charge as isize;
    }

    /// Sends what the credit covers. Returns the bytes on streams, and those in datagrams.
    pub(crate) fn flush(&mut self, sink: &mut LoggedSink<'_>, now: Duration) -> [u64; 2] {
        self.outbound
            .drop_unreliable_from_before(now.saturating_sub(MAX_UNRELIABLE_WAIT));
        let credit = usize::try_from(self.credit).unwrap_or(0);
        let sent @ [on_streams, in_datagrams] = self.outbound.flush(sink, now, credit);
        let bytes = on_streams + in_datagrams;
        self.budget.reserve(bytes as usize, false);
        self.credit -= bytes as isize;
        self.datagram_bytes += in_datagrams;
        self.relayed_bytes += bytes;
        sent
    }
}
