//! The events that one client has lately been sent of each entity.

use rustc_hash::FxHashMap;

use crate::{
    protocol::{AnyId, Row},
    replication::coding::handle::RowHandle,
};

/// The last events of an entity. Each is given by the count of events up to and with it.
#[derive(Debug, Default)]
pub(super) struct LastEvent {
    /// Its spawn, despawn or change of owner.
    pub(super) lifecycle: u64,
    /// The one that carried its row, after the send of that.
    pub(super) carried: (u64, u64),
    /// The row that a call on another channel waits for, and the send of that.
    pub(super) awaited: Option<(RowHandle, Row, u64)>,
    send: u64,
}

/// Each entity's last event, for as long as anything may wait for it.
#[derive(Debug, Default)]
pub(super) struct RecentEvents {
    last: FxHashMap<AnyId, LastEvent>,
    /// The send on which the old ones were last forgotten.
    swept_on: u64,
}

impl RecentEvents {
    pub(super) fn get(&self, id: AnyId) -> Option<&LastEvent> {
        self.last.get(&id)
    }

    pub(super) fn note(&mut self, id: AnyId, send: u64) -> &mut LastEvent {
        let last = self.last.entry(id).or_default();
        last.send = send;
        last
    }

    /// Once a second, forgets the old ones that the client has run. `now` is the number of the send.
    #[inline]
    pub(super) fn forget(&mut self, now: u64, send_rate: u64, events_run: u64) {
        if !self.last.is_empty() && now >= self.swept_on + send_rate {
            self.swept_on = now;
            (self.last).retain(|_, it| it.lifecycle > events_run || it.send + 2 * send_rate > now);
        }
    }
}
