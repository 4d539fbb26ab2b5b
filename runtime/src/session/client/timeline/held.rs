//! The events of the main stream that wait for a bulk message.
//!
//! Those are the calls made after it. All later events wait behind such a call, but only for a while,
//! since a message may take minutes. Then the call is set aside here. So that it still finds its entity,
//! the entity's despawn is set aside too, and then so is whatever else happens to it.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::Entry;
use crate::{clock::Tick, messages::QueuedMessage, protocol::AnyId, session::ServerEvent};

/// A hold-back queue, which keeps causal order behind a bulk message.
#[derive(Debug, Default)]
pub(super) struct Held {
    queue: VecDeque<Entry>,
    /// The entities that have a call here and those that have a change, each with the place of its last.
    called: FxHashMap<AnyId, u64>,
    changed: FxHashMap<AnyId, u64>,
    /// The messages that have come before their turn.
    pub(super) messages: VecDeque<QueuedMessage>,
}

impl Held {
    pub(super) fn len(&self) -> usize {
        self.queue.len()
    }

    /// If an event must be set aside, and later ones should first wait for it: the tick that the wait
    /// counts from.
    pub(super) fn wait_of(&self, entry: &Entry) -> Option<Tick> {
        let first = self.queue.front()?;
        matches!(entry.item, ServerEvent::Call(_)).then_some(first.tick)
    }

    /// Keeps an event that must wait, and gives any other back.
    pub(super) fn admit(&mut self, entry: Entry) -> Option<Entry> {
        match &entry.item {
            ServerEvent::Marker => {}
            _ if self.queue.is_empty() => return Some(entry),
            ServerEvent::Call(call) => drop(self.called.insert(call.entity, entry.after)),
            ServerEvent::EntityEvent(change)
                if (change.is_departure() && self.called.contains_key(&change.id))
                    || change.entities().any(|id| self.changed.contains_key(&id)) =>
            {
                (self.changed).extend(change.entities().map(|id| (id, entry.after)));
            }
            _ => return Some(entry),
        }
        self.queue.push_back(entry);
        None
    }

    /// The first event, if it can run.
    pub(super) fn next(&self) -> Option<&Entry> {
        let is_here = |entry: &&Entry| {
            !matches!(entry.item, ServerEvent::Marker) || !self.messages.is_empty()
        };
        self.queue.front().filter(is_here)
    }

    pub(super) fn pop(&mut self) -> Option<Entry> {
        let entry = self.queue.pop_front()?;
        let mut release = |id| {
            for held in [&mut self.called, &mut self.changed] {
                if held.get(&id) == Some(&entry.after) {
                    held.remove(&id);
                }
            }
        };
        match &entry.item {
            ServerEvent::Call(call) => release(call.entity),
            ServerEvent::EntityEvent(change) => change.entities().for_each(release),
            _ => {}
        }
        Some(entry)
    }
}
