//! The events of the main stream that wait for a bulk message.
//!
//! Those are the calls made after it. So that such a call still finds its entity, the entity's
//! despawn waits too, and then so does whatever else happens to it.

use std::collections::{BTreeMap, VecDeque};

use super::Entry;
use crate::{clock::Tick, messages::QueuedMessage, protocol::AnyId, session::ServerEvent};

/// A hold-back queue, which keeps causal order behind a bulk message.
#[derive(Debug, Default)]
pub(super) struct Held {
    queue: VecDeque<Entry>,
    /// How many of them are the places of messages.
    markers: usize,
    /// The entities that have a call here and those that have a change, each with the place of its last.
    called: BTreeMap<AnyId, u64>,
    changed: BTreeMap<AnyId, u64>,
    /// The messages that have come before their turn.
    pub(super) messages: VecDeque<QueuedMessage>,
}

impl Held {
    pub(super) fn len(&self) -> usize {
        self.queue.len()
    }

    /// Keeps an event that must wait, and gives any other back.
    pub(super) fn admit(&mut self, entry: Entry) -> Option<Entry> {
        match &entry.item {
            ServerEvent::Marker => self.markers += 1,
            _ if self.markers == 0 => return Some(entry),
            ServerEvent::Call(call) => drop(self.called.insert(call.entity, entry.place.after)),
            ServerEvent::EntityEvent(change)
                if (change.is_departure() && self.called.contains_key(&change.id))
                    || change.entities().any(|id| self.changed.contains_key(&id)) =>
            {
                self.changed
                    .extend(change.entities().map(|id| (id, entry.place.after)));
            }
            _ => return Some(entry),
        }
        self.queue.push_back(entry);
        None
    }

    /// The first event, if it can run and comes before the first of the `others`.
    pub(super) fn next(&self, others: Option<&Entry>) -> Option<&Entry> {
        let is_here = |entry: &&Entry| {
            !matches!(entry.item, ServerEvent::Marker) || !self.messages.is_empty()
        };
        let is_first =
            |entry: &&Entry| others.is_none_or(|other| entry.place.after < other.place.after);
        self.queue.front().filter(is_here).filter(is_first)
    }

    pub(super) fn pop_due(&mut self, tick: Tick, others: Option<&Entry>) -> Option<Entry> {
        self.next(others).filter(|entry| entry.place.tick <= tick)?;
        let entry = self.queue.pop_front()?;
        self.markers -= usize::from(matches!(entry.item, ServerEvent::Marker));
        for id in entry.entities() {
            for held in [&mut self.called, &mut self.changed] {
                if held.get(&id) == Some(&entry.place.after) {
                    held.remove(&id);
                }
            }
        }
        Some(entry)
    }

    /// Gives all the events back, once no message is holding them.
    pub(super) fn take_if_open(&mut self) -> VecDeque<Entry> {
        if self.markers > 0 {
            return VecDeque::new();
        }
        self.called.clear();
        self.changed.clear();
        std::mem::take(&mut self.queue)
    }
}
