//! The server's calls on one channel other than `Reliable`, until their turn.

use std::collections::VecDeque;

use crate::{
    clock::Tick,
    protocol::AnyId,
    rpc::{Call, CallPlace},
};

#[derive(Debug)]
pub(super) struct SideCall {
    pub(super) place: CallPlace,
    pub(super) call: Call,
    /// Its number among the calls of all channels, in order of arrival.
    pub(super) arrival: u64,
}

/// A queue of calls, in order of place.
#[derive(Debug, Default)]
pub(super) struct Channel {
    pub(super) calls: VecDeque<SideCall>,
    pub(super) is_reliable: bool,
}

impl Channel {
    pub(super) fn push(&mut self, is_reliable: bool, side: SideCall) {
        let key = |it: &SideCall| (it.place.tick, it.place.after);
        let index = self.calls.partition_point(|other| key(other) <= key(&side));
        self.calls.insert(index, side);
        self.is_reliable = is_reliable;
    }

    /// The tick of the last call that is on an entity or waits for its row, of those that were made
    /// before there had been more than `after` events.
    pub(super) fn last_to_read(&self, id: AnyId, after: u64) -> Option<Tick> {
        let reads = |it: &&SideCall| {
            it.call.entity == id || it.place.causes.rows.iter().any(|row| row.0 == id)
        };
        let earlier = self.calls.iter().take_while(|it| it.place.after <= after);
        earlier.filter(reads).last().map(|it| it.place.tick)
    }
}
