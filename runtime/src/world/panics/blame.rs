//! Finds whose input makes a tick hook panic, by elimination.
//!
//! A hook may read many inputs before it uses one, or panic over something else entirely, so the
//! input that it read last proves nothing. After each panic that input is hidden from the hook. Once
//! the hook gets through, it is shown the last one hidden and no other. A panic then is that player's.

use std::{
    collections::BTreeMap,
    sync::atomic::{AtomicU32, Ordering::Relaxed},
};

use crate::{
    clock::Tick,
    protocol::{AnyId, PeerId},
};

/// What is known of one entity's tick hooks.
#[derive(Debug, Default)]
enum Search {
    /// They have not panicked, or no tick hook is running.
    #[default]
    None,
    /// They see the default in place of these peers' inputs.
    Hiding(Vec<PeerId>),
    /// They see this peer's input alone.
    Testing(PeerId),
    /// They panic with no input, so they see every one until they stop.
    Blameless,
}

/// Fault localisation by elimination, as in delta debugging, for each entity whose tick hooks panic.
#[derive(Debug, Default)]
pub(crate) struct Blame {
    /// Each with the tick on which it last went on.
    searches: BTreeMap<AnyId, (Tick, Search)>,
    /// That of the tick hooks that are running, if any are.
    current: Option<Search>,
    has_panicked: bool,
    /// The peer whose input they read last, or zero. Handlers read through `&World`.
    last_read: AtomicU32,
}

impl Blame {
    #[inline]
    pub(super) fn begin(&mut self, id: AnyId) {
        self.current = Some(self.searches.remove(&id).unwrap_or_default().1);
        (self.has_panicked, *self.last_read.get_mut()) = (false, 0);
    }

    /// Whether the running handler may see `peer`'s input, which it is about to read.
    pub(crate) fn shows_input_of(&self, peer: PeerId) -> bool {
        let is_shown = match &self.current {
            Some(Search::Hiding(hidden)) => !hidden.contains(&peer),
            Some(Search::Testing(suspect)) => *suspect == peer,
            _ => true,
        };
        if is_shown {
            self.last_read.store(peer.get(), Relaxed);
        }
        is_shown
    }

    /// Returns the peer whose input is now known to be the cause.
    pub(super) fn handle_panic(&mut self) -> Option<PeerId> {
        self.has_panicked = true;
        match self.current {
            Some(Search::Testing(suspect)) => self.last_read().filter(|&it| it == suspect),
            _ => None,
        }
    }

    #[inline]
    pub(super) fn end(&mut self, id: AnyId, tick: Tick) {
        let last_read = self.last_read();
        let next = match (self.current.take(), self.has_panicked, last_read) {
            (Some(Search::None), true, Some(peer)) => Search::Hiding(vec![peer]),
            (Some(Search::Hiding(mut hidden)), true, Some(peer)) => {
                hidden.push(peer);
                Search::Hiding(hidden)
            }
            (Some(Search::Hiding(hidden)), false, _) => Search::Testing(hidden[hidden.len() - 1]),
            (Some(Search::Hiding(_) | Search::Blameless), true, _) => Search::Blameless,
            _ => return,
        };
        self.searches.insert(id, (tick, next));
    }

    /// Drops the searches of entities whose hooks no longer run.
    pub(super) fn forget_before(&mut self, tick: Tick) {
        self.searches.retain(|_, (last, _)| *last >= tick);
    }

    fn last_read(&mut self) -> Option<PeerId> {
        let number = *self.last_read.get_mut();
        (number != 0).then_some(PeerId(number))
    }
}
