//! Contains the panics that one player causes in the game's code, so that the others play on.
//!
//! What a player sends can be stored, and make any handler in any world panic later. So once a world
//! has a player from another machine, it contains every panic. It drops a player only where it knows
//! that the fault is theirs.

mod blame;

use std::{
    any::Any,
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::{Arc, Mutex, PoisonError},
};

use self::blame::Blame;
use super::{Event, Host, Warning, World};
use crate::protocol::{AnyId, PeerId, Reason};

/// Fault isolation: whether a world contains panics, and whose doing the next one would be.
#[derive(Debug, Default)]
pub(crate) struct Panics {
    pub(crate) are_contained: bool,
    /// The peer whose call, input, write or message the game's code is running for.
    pub(crate) cause: Option<PeerId>,
    pub(crate) queries: QueryPanics,
    pub(crate) blame: Blame,
    pub(crate) count: u64,
}

/// Catches the panics of the methods that only answer a question, such as `visible_if` and
/// `#[collider]`. They run with no `&mut World`, and often inside an innocent player's handler.
///
/// It holds each item's message until the next tick, and is `None` while panics unwind.
#[derive(Clone, Debug, Default)]
pub(crate) struct QueryPanics(Option<Arc<Mutex<BTreeMap<&'static str, String>>>>);

impl QueryPanics {
    /// Returns `None` if `query` panicked.
    #[inline]
    pub(crate) fn contain<R>(&self, item: &'static str, query: impl FnOnce() -> R) -> Option<R> {
        let outcome = catch_unwind(AssertUnwindSafe(query));
        outcome.map_err(|payload| self.keep(item, payload)).ok()
    }

    #[cold]
    fn keep(&self, item: &'static str, payload: Box<dyn Any + Send>) {
        let Some(kept) = &self.0 else {
            resume_unwind(payload)
        };
        let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
        kept.insert(item, panic_message(&*payload).to_owned());
    }
}

impl World {
    /// How many panics this world has [contained](crate::Config::contain_panics).
    pub fn handler_panics(&self) -> u64 {
        self.panics.count
    }

    /// From a stranger's joining on, any panic may be their doing.
    pub(super) fn contain_panics_of(&mut self, peer: PeerId) {
        let is_local = self.local_peer == Some(peer) || self.host == Host::Joined(peer);
        if self.panics.are_contained && !is_local {
            self.panics.queries.0.get_or_insert_default();
        }
    }

    /// Runs `work`, in which the panic of any handler is `peer`'s doing.
    #[inline]
    pub(crate) fn on_behalf_of<R>(
        &mut self,
        peer: Option<PeerId>,
        work: impl FnOnce(&mut Self) -> R,
    ) -> R {
        let outer = std::mem::replace(&mut self.panics.cause, peer);
        let result = work(self);
        self.panics.cause = outer;
        result
    }

    /// Runs some of the game's code. Returns `None` if it panicked, and drops the peer that it ran for.
    #[inline]
    pub(crate) fn contain<R>(
        &mut self,
        item: impl FnOnce() -> String,
        handler: impl FnOnce(&mut Self) -> R,
    ) -> Option<R> {
        let before = (
            self.handlers.depth,
            self.handlers.holders.len(),
            self.panics.cause,
        );
        match catch_unwind(AssertUnwindSafe(|| handler(self))) {
            Ok(result) => return Some(result),
            Err(payload) => self.recover(before, item(), payload),
        }
        None
    }

    /// Puts the world right after a panic, or lets that go on.
    #[cold]
    fn recover(
        &mut self,
        (depth, holders, cause): (u32, usize, Option<PeerId>),
        item: String,
        payload: Box<dyn Any + Send>,
    ) {
        let has_strangers = self.panics.queries.0.is_some();
        if !(has_strangers || (cause.is_some() && self.panics.are_contained)) {
            resume_unwind(payload)
        }
        (self.handlers.depth, self.panics.cause) = (depth, cause);
        self.handlers.holders.truncate(holders);
        let culprit = cause.or_else(|| self.panics.blame.handle_panic());
        self.record_panic(culprit, item, panic_message(&*payload));
        // Dropping a host's own player would end the session for everyone.
        if let Some(peer) = culprit.filter(|&it| self.is_server && self.host != Host::Joined(it)) {
            self.kick(peer, Reason::HandlerPanicked);
        }
        // What the handler deferred still runs: an entity that it spawned is owed its hooks.
        self.on_behalf_of(culprit, Self::settle);
    }

    /// Runs an entity's tick hooks on the server, and looks for the input behind any panic in them.
    #[inline]
    pub(super) fn watch_tick(&mut self, id: AnyId, hooks: impl FnOnce(&mut Self)) {
        self.panics.blame.begin(id);
        hooks(self);
        self.panics.blame.end(id, self.tick);
    }

    /// Reports what has been caught since the last tick.
    pub(super) fn report_query_panics(&mut self) {
        self.panics.blame.forget_before(self.tick);
        let Some(kept) = &self.panics.queries.0 else {
            return;
        };
        let kept = std::mem::take(&mut *kept.lock().unwrap_or_else(PoisonError::into_inner));
        for (item, cause) in kept {
            self.record_panic(None, item.to_owned(), &cause);
        }
    }

    /// Logs, counts and reports a panic that has been caught.
    #[cold]
    pub(crate) fn record_panic(&mut self, peer: Option<PeerId>, item: String, cause: &str) {
        // The text may quote a player, so it is logged escaped.
        tracing::error!(
            peer = peer.map(PeerId::get),
            item,
            ?cause,
            "a handler panicked"
        );
        self.panics.count += 1;
        let cause = cause.to_owned();
        let warning = Warning::HandlerPanicked { item, peer, cause };
        self.mailbox.events.push(Event::Warning(warning));
    }
}

pub(crate) fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str);
    let text = text.or(payload.downcast_ref::<&str>().copied());
    text.unwrap_or("no message")
}
