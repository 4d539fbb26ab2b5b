//! Decides which entities each peer is told of, by the game's rules.
//!
//! It follows the *roots* that can be hidden: entities with no parent, of a type that is not
//! `always_relevant` or in a server-only layer. It also keeps the tombstones of authored ones, so that a
//! peer learns of a despawn only once it could have seen it.

use std::collections::BTreeMap;

use glam::Vec3;

use super::{
    Interest, Relevance, Sightline,
    candidates::{Candidates, Handle, Nature},
    relevance::PeerInterest,
};
use crate::{
    levels::LayerChange,
    protocol::{AnyId, PeerId, Withheld},
    world::{Outgoing, World},
};

/// Stands for the sends out of sight of one that is shown regardless, so that neither damping nor
/// hysteresis follows.
const EXEMPT: u8 = u8::MAX;

/// How what a peer is told of has changed.
#[derive(Debug, Default)]
pub(crate) struct RelevanceDiff {
    pub(crate) entered: Vec<AnyId>,
    pub(crate) left: Vec<AnyId>,
    pub(crate) withheld: Withheld,
}

/// A root that a peer is told of.
#[derive(Clone, Copy, Debug)]
struct Seen {
    id: AnyId,
    handle: Handle,
    /// For how many sends it has been out of sight.
    unseen: u8,
}

/// One peer's relevant set, and what it was worked out from.
#[derive(Debug, Default)]
struct Watcher {
    seen: Vec<Seen>,
    viewpoint: Option<Vec3>,
    /// The versions of the candidates and of the rules that `seen` follows from.
    filtered: Option<(u64, u64)>,
    withheld: Withheld,
}

/// What the pass under way knows of one candidate.
#[derive(Clone, Copy, Debug, Default)]
struct Mark {
    /// The other fields are of this pass only if this is its number.
    pass: u32,
    was_seen: bool,
    is_decided: bool,
    is_seen: bool,
    unseen: u8,
}

/// Interest management: works out which entities each peer is told of.
///
/// On each send of a world that filters: [`track`](Self::track) before the touched entities are
/// captured, [`filter`](Self::filter) for each peer, and [`finish`](Self::finish).
#[derive(Default)]
pub(crate) struct RelevanceFilter {
    candidates: Candidates,
    watchers: BTreeMap<PeerId, Watcher>,

    marks: Vec<Mark>,
    pass: u32,
    next: Vec<Seen>,
    near: Vec<(Handle, Vec3)>,
    diff: RelevanceDiff,
}

impl RelevanceFilter {
    pub(crate) fn track(&mut self, world: &mut World) {
        self.candidates.track(world);
        self.marks
            .resize(self.candidates.capacity(), Mark::default());
        if let Some(sight) = world.interest().rules.sight.clone() {
            sight.prepare(world);
        }
    }

    /// Works out what a peer should be told of now, and leaves that in its interest.
    pub(crate) fn filter(&mut self, world: &mut World, peer: PeerId) -> &RelevanceDiff {
        let mut watcher = std::mem::take(self.watchers.entry(peer).or_default());
        let (from, eyes) = world.viewpoint(peer).unzip();
        let from = from.or(watcher.viewpoint);
        let has_moved = std::mem::replace(&mut watcher.viewpoint, from) != from;
        let versions = Some((self.candidates.version(), world.interest().version));
        let has_changed = std::mem::replace(&mut watcher.filtered, versions) != versions;
        let asks_the_game = world.interest().rules.sight.is_some()
            || (world.registry.kinds.iter()).any(|kind| kind.is_conditional);
        self.diff.entered.clear();
        self.diff.left.clear();
        if has_moved || has_changed || asks_the_game {
            self.begin(&watcher.seen);
            watcher.withheld = self.apply_rules(world, peer, &watcher.seen, from, eyes.flatten());
            self.end(&mut watcher.seen);
            if let Some(interest) = world.peer_state_mut::<PeerInterest>(peer) {
                let overrides = &mut interest.overrides;
                overrides.retain(|&id, _| self.candidates.find(id).is_some());
                interest.sees.extend(&self.diff.entered);
                for id in &self.diff.left {
                    interest.sees.remove(id);
                }
            }
        }
        self.diff.withheld = watcher.withheld;
        self.watchers.insert(peer, watcher);
        &self.diff
    }

    /// Forgets what the `outbox` says has gone.
    pub(crate) fn finish(&mut self, world: &World, outbox: &[Outgoing]) {
        for item in outbox {
            match *item {
                Outgoing::Despawned(id) => self.candidates.handle_despawn(world, id),
                _ if item.downcast::<LayerChange>().is_some() => {
                    self.candidates.clear_tombstones(world)
                }
                Outgoing::PeerLeft(peer) => drop(self.watchers.remove(&peer)),
                _ => {}
            }
        }
    }

    fn begin(&mut self, seen: &[Seen]) {
        if self.pass == u32::MAX {
            self.pass = 0;
            self.marks.fill(Mark::default());
        }
        self.pass += 1;
        self.next.clear();
        let is_held = |it: &&Seen| self.candidates.holds(it.handle, it.id);
        for seen in seen.iter().filter(is_held) {
            self.marks[seen.handle] = Mark {
                pass: self.pass,
                was_seen: true,
                unseen: seen.unseen,
                ..Mark::default()
            };
        }
    }

    fn apply_rules(
        &mut self,
        world: &World,
        peer: PeerId,
        before: &[Seen],
        from: Option<Vec3>,
        eyes: Option<AnyId>,
    ) -> Withheld {
        let mut withheld = Withheld::default();
        for id in world.all_owned_by(peer) {
            if let Some(handle) = self.candidates.find(id) {
                self.decide(handle, Some(EXEMPT));
            }
        }
        let interest = world.peer_state::<PeerInterest>(peer);
        for (&id, &relevance) in interest.into_iter().flat_map(|it| &it.overrides) {
            if let Some(handle) = self.candidates.find(id)
                && self.candidates[handle].nature != Nature::Secret
                && self.is_open(handle)
            {
                let is_pinned = relevance == Relevance::Pinned;
                self.decide(handle, is_pinned.then_some(EXEMPT));
                withheld.by_override += u32::from(!is_pinned && self.candidates[handle].is_live());
            }
        }

        let mut near = std::mem::take(&mut self.near);
        let rules = &world.interest().rules;
        let needs_viewpoint = rules.radius.is_some() || rules.sight.is_some();
        self.candidates
            .near(from.or((!needs_viewpoint).then_some(Vec3::ZERO)), &mut near);
        near.extend(self.lingering(rules, before, from));
        for &(handle, to) in &near {
            if !self.is_open(handle) {
                continue;
            }
            let candidate = self.candidates[handle];
            let (entity, is_live) = (candidate.id, candidate.is_live());
            let (was_seen, unseen) = (self.marks[handle].was_seen, self.marks[handle].unseen);
            // Whoever has an entity sees it go, whatever its last handler did to its fields.
            let is_refused = match candidate.nature {
                Nature::Conditional => {
                    !(world.passes_condition(entity.kind, entity.index as usize, peer)
                        || was_seen && world.levels().tombstones.contains_key(&entity))
                }
                Nature::Tombstone => !was_seen && !world.tombstone_passes_condition(entity, peer),
                _ => false,
            };
            let is_clear = || match (&rules.sight, from) {
                (Some(sight), Some(from)) if candidate.has_position => {
                    let line = Sightline {
                        peer,
                        entity,
                        from: from + rules.eye,
                        to: to + rules.eye,
                    };
                    sight.is_clear(world, line, eyes)
                }
                _ => true,
            };
            if is_refused {
                withheld.by_condition += u32::from(is_live);
            } else if is_clear() {
                self.decide(handle, Some(0));
            } else if was_seen && unseen < rules.damping {
                self.decide(handle, Some(unseen + 1));
            } else {
                withheld.by_sight += u32::from(is_live);
            }
        }
        self.near = near;

        let is_live = |it: &&Seen| self.candidates[it.handle].is_live();
        let seen = self.next.iter().filter(is_live);
        let others = withheld.by_override + withheld.by_condition + withheld.by_sight;
        withheld.by_radius = (self.candidates.live_count() - seen.count()) as u32 - others;
        withheld
    }

    /// Those that the rules showed `before` and that have left the radius, but not the hysteresis.
    /// Looking them up is cheaper than searching a grid of wider cubes.
    fn lingering(
        &self,
        rules: &Interest,
        before: &[Seen],
        from: Option<Vec3>,
    ) -> impl Iterator<Item = (Handle, Vec3)> {
        let ring = rules.radius.zip(rules.outer_radius()).zip(from);
        ring.into_iter().flat_map(move |((inner, outer), from)| {
            let shown = (before.iter())
                .filter(|it| it.unseen != EXEMPT && self.candidates.holds(it.handle, it.id));
            shown.filter_map(move |it| {
                let position = self.candidates.position(it.handle)?;
                let square = position.distance_squared(from);
                (inner * inner < square && square <= outer * outer).then_some((it.handle, position))
            })
        })
    }

    /// Whether this pass has yet to decide on a candidate.
    #[inline]
    fn is_open(&mut self, handle: Handle) -> bool {
        let (mark, pass) = (&mut self.marks[handle], self.pass);
        if mark.pass != pass {
            *mark = Mark {
                pass,
                ..Mark::default()
            };
        }
        !mark.is_decided
    }

    /// Shows a candidate that has been out of sight for `unseen` sends, or else hides it.
    #[inline]
    fn decide(&mut self, handle: Handle, unseen: Option<u8>) {
        self.is_open(handle);
        let (mark, id) = (&mut self.marks[handle], self.candidates[handle].id);
        (mark.is_decided, mark.is_seen) = (true, unseen.is_some());
        if let Some(unseen) = unseen {
            self.next.push(Seen { id, handle, unseen });
            if !mark.was_seen {
                self.diff.entered.push(id);
            }
        }
    }

    fn end(&mut self, seen: &mut Vec<Seen>) {
        let is_kept =
            |it: &&Seen| self.candidates.holds(it.handle, it.id) && self.marks[it.handle].is_seen;
        let left = seen.iter().filter(|it| !is_kept(it));
        self.diff.left.extend(left.map(|it| it.id));
        seen.clone_from(&self.next);
    }
}
