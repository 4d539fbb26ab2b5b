//! The events of one connection that wait for the session to poll.

use std::{collections::VecDeque, time::Duration};

use super::Incoming;

/// How many datagrams wait before the oldest is dropped.
pub(super) const MAX_WAITING_DATAGRAMS: usize = 1024;

/// Keeps events in their order of arrival. It bounds datagrams; flow control bounds messages.
#[derive(Debug, Default)]
pub(super) struct Inbox {
    /// Each has its place in the order, its time of arrival and its bytes.
    datagrams: VecDeque<(u64, Duration, Vec<u8>)>,
    /// Everything that must not be dropped, with its place in the order.
    events: VecDeque<(u64, Incoming)>,
    pushed: u64,
}

impl Inbox {
    /// Adds a datagram. Those of one instant never displace each other, since the session had no
    /// chance to poll between them.
    pub(super) fn push_datagram(&mut self, now: Duration, bytes: Vec<u8>) {
        while self.datagrams.len() >= MAX_WAITING_DATAGRAMS && self.datagrams[0].1 < now {
            self.datagrams.pop_front();
        }
        self.datagrams.push_back((self.pushed, now, bytes));
        self.pushed += 1;
    }

    pub(super) fn push(&mut self, event: Incoming) {
        self.events.push_back((self.pushed, event));
        self.pushed += 1;
    }

    pub(super) fn pop(&mut self, now: Duration) -> Option<Incoming> {
        let next_event = self.events.front().map_or(u64::MAX, |(place, _)| *place);
        let Some((_, arrived, bytes)) = self.datagrams.pop_front_if(|it| it.0 < next_event) else {
            return self.events.pop_front().map(|(_, event)| event);
        };
        let age = now.saturating_sub(arrived);
        Some(Incoming::Datagram { bytes, age })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.datagrams.is_empty() && self.events.is_empty()
    }
}
