//! Decides which entities each peer is told of, by the game's rules.
//!
//! It follows the *roots* that can be hidden: entities with no parent, of a type that is not
//! `always_relevant` or in a server-only layer. It also keeps the tombstones of authored ones, so that a
//! peer learns of a despawn only once it could have seen it.

mod watcher;

use std::collections::BTreeMap;

use self::watcher::{Marks, Watcher};
use super::{candidates::Candidates, relevance::PeerInterest};
use crate::{
    levels::LayerChange,
    pool::Pool,
    protocol::{AnyId, PeerId, Withheld},
    world::{Outgoing, World},
};

/// How what a peer is told of has changed.
#[derive(Debug, Default)]
pub(crate) struct RelevanceDiff {
    pub(crate) entered: Vec<AnyId>,
    pub(crate) left: Vec<AnyId>,
    pub(crate) withheld: Withheld,
}

/// Interest management: works out which entities each peer is told of.
///
/// On each send of a world that filters: [`track`](Self::track) before the touched entities are
/// captured, [`filter`](Self::filter), and [`finish`](Self::finish).
#[derive(Default)]
pub(crate) struct RelevanceFilter {
    candidates: Candidates,
    watchers: BTreeMap<PeerId, Watcher>,
    /// One for each thread.
    marks: Vec<Marks>,
}

impl RelevanceFilter {
    pub(crate) fn track(&mut self, world: &mut World) {
        self.candidates.track(world);
        if let Some(sight) = world.interest().rules.sight.clone() {
            sight.prepare(world);
        }
    }

    /// Works out what each peer should be told of now, and leaves that in its interest.
    pub(crate) fn filter(&mut self, world: &mut World, pool: &Pool) {
        if !self.watchers.keys().eq(world.peers.keys()) {
            self.watchers
                .retain(|peer, _| world.peers.contains_key(peer));
            for &peer in world.peers.keys() {
                self.watchers.entry(peer).or_default();
            }
        }
        let watchers = (self.watchers.iter_mut(), world.peers.len());
        pool.each(watchers, &mut self.marks, |marks, (&peer, watcher)| {
            watcher.filter(world, peer, &self.candidates, marks);
        });
        for (&peer, watcher) in &self.watchers {
            let RelevanceDiff { entered, left, .. } = &watcher.diff;
            if !watcher.has_stale_overrides && entered.is_empty() && left.is_empty() {
                continue;
            }
            // An absent player's entity is to be hidden again when it comes back.
            let is_stale = |&id: &AnyId| self.candidates.find(id).is_none() && !world.is_parked(id);
            let overridden = world
                .peer_state::<PeerInterest>(peer)
                .into_iter()
                .flat_map(|it| it.overrides.keys());
            let stale = Vec::from_iter(overridden.copied().filter(is_stale));
            if let Some(interest) = world.peer_state_mut::<PeerInterest>(peer) {
                stale
                    .iter()
                    .for_each(|id| _ = interest.overrides.remove(id));
                interest.sees.extend(entered);
                for id in left {
                    interest.sees.remove(id);
                }
            }
        }
    }

    /// What that has changed for a peer.
    pub(crate) fn diff(&self, peer: PeerId) -> Option<&RelevanceDiff> {
        self.watchers.get(&peer).map(|it| &it.diff)
    }

    /// Forgets what the `outbox` says has gone.
    pub(crate) fn finish(&mut self, world: &World, outbox: &[Outgoing]) {
        for item in outbox {
            match *item {
                Outgoing::Despawned(id) => self.candidates.handle_despawn(world, id),
                _ if item.downcast::<LayerChange>().is_some() => {
                    self.candidates.clear_tombstones(world)
                }
                _ => {}
            }
        }
    }
}
