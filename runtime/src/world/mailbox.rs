//! What a world has to tell the main loop, kept until the main loop asks.

use std::{
    any::{Any, TypeId},
    collections::{HashMap, HashSet},
};

use super::{Event, Warning};

/// The most items of one type that are kept from earlier updates, for a game that never asks.
const MAX_UNREAD: usize = 1 << 16;

/// A list that the main loop may never read.
pub(crate) trait Queue: Any + Send + Sync {
    fn trim(&mut self);
}

impl<T: Send + Sync + 'static> Queue for Vec<T> {
    fn trim(&mut self) {
        if self.len() > MAX_UNREAD {
            self.drain(..self.len() - MAX_UNREAD / 2);
        }
    }
}

/// The event queues of one world.
#[derive(Default)]
pub(crate) struct Mailbox {
    pub(crate) events: Vec<Event>,
    emitted: HashMap<TypeId, Box<dyn Queue>>,
    reported: HashSet<Warning>,
}

impl Mailbox {
    pub(crate) fn emitted<T: Send + Sync + 'static>(&mut self) -> &mut Vec<T> {
        let queue = self.emitted.entry(TypeId::of::<T>());
        let queue: &mut dyn Any = &mut **queue.or_insert_with(|| Box::new(Vec::<T>::new()));
        queue
            .downcast_mut()
            .expect("queues are keyed by their type")
    }

    /// Logs a warning the first time that it comes up, and returns whether this is that time.
    pub(super) fn log(&mut self, warning: &Warning) -> bool {
        let is_first = self.reported.insert(warning.topic());
        if is_first {
            tracing::warn!("{warning}");
        }
        is_first
    }

    /// Forgets the oldest of what has gone unread for long.
    pub(crate) fn trim(&mut self) {
        self.events.trim();
        self.emitted.values_mut().for_each(|queue| queue.trim());
    }
}
