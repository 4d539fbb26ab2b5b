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
        while self.datagrams.len() >= MAX_WAITING_DATAGRAMS
            && self
                .datagrams
                .pop_front_if(|(_, arrived, _)| *arrived < now)
                .is_some()
        {}
        self.datagrams.push_back((self.pushed, now, bytes));
        self.pushed += 1;
    }

    pub(super) fn push(&mut self, event: Incoming) {
        self.events.push_back((self.pushed, event));
        self.pushed += 1;
    }

    pub(super) fn pop(&mut self, now: Duration) -> Option<Incoming> {
        let next_event = self.events.front().map_or(u64::MAX, |(place, _)| *place);
        match self
            .datagrams
            .pop_front_if(|(place, ..)| *place < next_event)
        {
            Some((_, arrived, bytes)) => {
                let age = now.saturating_sub(arrived);
                Some(Incoming::Datagram { bytes, age })
            }
            None => self.events.pop_front().map(|(_, event)| event),
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.datagrams.is_empty() && self.events.is_empty()
    }
}
