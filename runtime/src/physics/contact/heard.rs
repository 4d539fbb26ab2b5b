//! What a client's contact hooks are told, though ticks are replayed and members come and go.
//!
//! For each pair they hear of a beginning and an end by turns, and of an end for every beginning.

use std::{collections::BTreeSet, time::Duration};

use super::{Change, Pair};
use crate::{
    clock::{Rate, Tick},
    protocol::AnyId,
};

/// A contact that a replay finds this much later than it was told of is still the same one.
const MAX_SHIFT: Duration = Duration::from_millis(250);
/// How long a contact is remembered. No replay starts earlier.
const MEMORY: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(in crate::physics) struct Heard {
    /// Each change with its tick and, once a replay has undone it, until when it may come again.
    told: Vec<(Change, Tick, Option<Tick>)>,
    /// The newest tick that has been simulated.
    newest: Tick,
    /// The pairs whose end is owed.
    open: BTreeSet<Pair>,
    /// The solid pairs that were already touching when one of them joined the simulation.
    resting: BTreeSet<Pair>,
    /// The members that have joined it since the last step.
    pub(in crate::physics) newcomers: BTreeSet<AnyId>,
}

impl Heard {
    /// A replay starts from this tick.
    pub(in crate::physics) fn undo(&mut self, start: Tick, rate: Rate) {
        for (_, _, undone) in self.told.iter_mut().filter(|it| it.1 > start) {
            undone.get_or_insert(self.newest + rate.ticks(MAX_SHIFT) as u64);
        }
    }

    /// Takes the `changes` of the tick `now`, and all that is `touching` after it. Returns the news.
    pub(in crate::physics) fn follow(
        &mut self,
        (now, rate): (Tick, Rate),
        mut changes: Vec<Change>,
        touching: impl Iterator<Item = Change>,
        is_member: impl Fn(AnyId) -> bool,
    ) -> Vec<Change> {
        let memory = rate.ticks(MEMORY) as u64;
        self.newest = self.newest.max(now);
        (self.told).retain(|&(_, tick, undone)| now <= undone.unwrap_or(tick + memory));
        let has = |change: &Change, test: &dyn Fn(AnyId) -> bool| {
            change.pair.iter().filter_map(|it| it.entity()).any(test)
        };
        let newcomers = std::mem::take(&mut self.newcomers);
        let was_there =
            |it: &Change| !it.contact.is_sensor && has(it, &|id| newcomers.contains(&id));
        changes.retain(|it| has(it, &is_member) && !was_there(it) && self.is_news(it, now));
        if now < self.newest && newcomers.is_empty() {
            return changes;
        }
        let touching = Vec::from_iter(touching.filter(|it| has(it, &is_member)));
        self.resting
            .extend(touching.iter().filter(|it| was_there(it)).map(Change::key));
        if now == self.newest {
            self.settle(&touching, now, &mut changes);
        }
        changes
    }

    fn is_news(&mut self, change: &Change, now: Tick) -> bool {
        let is_same = |it: &Change| (it.key(), it.has_begun) == (change.key(), change.has_begun);
        let again = self
            .told
            .iter_mut()
            .find(|it| it.2.is_some() && is_same(&it.0));
        if let Some(told) = again {
            *told = (*change, now, None);
            return false;
        }
        let is_news = match change.has_begun {
            true => self.open.insert(change.key()),
            false => self.open.remove(&change.key()),
        };
        self.told.extend(is_news.then_some((*change, now, None)));
        is_news
    }

    /// Makes up for what no step reports: a wrong guess, a despawn, or a member that has left.
    fn settle(&mut self, touching: &[Change], now: Tick, news: &mut Vec<Change>) {
        let touches = |pair: &Pair| touching.iter().any(|it| it.key() == *pair);
        self.resting.retain(touches);
        let parted = self.open.iter().filter(|it| !touches(it));
        let mut changes = Vec::from_iter(parted.map(|&it| Change::new(it, false)));
        changes.extend(
            touching
                .iter()
                .filter(|it| !self.resting.contains(&it.key())),
        );
        for change in changes {
            let may_recur =
                (self.told.iter()).any(|it| it.2.is_some() && it.0.key() == change.key());
            if !may_recur && self.is_news(&change, now) {
                news.push(change);
            }
        }
    }
}
