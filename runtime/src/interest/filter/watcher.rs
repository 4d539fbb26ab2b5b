//! Applies the rules of interest for one peer.

use glam::Vec3;
use rustc_hash::FxHashMap;

use super::RelevanceDiff;
use crate::{
    interest::{
        Interest, Relevance, Sightline,
        candidates::{Candidates, Handle, Nature},
        relevance::PeerInterest,
    },
    protocol::{AnyId, PeerId, Withheld},
    world::World,
};

/// Stands for the sends out of sight of one that is shown regardless, so that neither damping nor
/// hysteresis follows.
const EXEMPT: u8 = u8::MAX;

/// A root that a peer is told of.
#[derive(Clone, Copy, Debug)]
struct Seen {
    id: AnyId,
    handle: u32,
    /// Its [`Spot::serial`](crate::interest::candidates::Spot::serial), if it has one and is in plain sight. Else one that none has.
    serial: u32,
    /// For how many sends it has been out of sight.
    unseen: u8,
}

impl Seen {
    fn new(candidates: &Candidates, handle: Handle, unseen: u8) -> Self {
        let serial = candidates.spots()[handle].serial;
        Self {
            id: candidates[handle].id,
            handle: handle as u32,
            serial: if unseen == 0 && serial != 0 {
                serial
            } else {
                u32::MAX
            },
            unseen,
        }
    }
}

/// One peer's relevant set, and what it was worked out from.
#[derive(Debug, Default)]
pub(super) struct Watcher {
    seen: Vec<Seen>,
    viewpoint: Option<Vec3>,
    /// The versions of the candidates and of the rules that `seen` follows from.
    filtered: Option<(u64, u64)>,
    pub(super) diff: RelevanceDiff,
    /// Whether an override names something that is no candidate.
    pub(super) has_stale_overrides: bool,
}

/// The candidates that the pass under way has come to.
#[derive(Debug, Default)]
pub(super) struct Marks {
    /// For each, the number of the last pass that did.
    passes: Vec<u16>,
    pass: u16,
    /// Those that the rules do not apply to, and whether each is yet to be shown.
    exceptions: FxHashMap<Handle, bool>,
    /// The ones to show, in order.
    exempt: Vec<Handle>,
}

impl Marks {
    fn begin(&mut self, capacity: usize) {
        if self.pass == u16::MAX {
            self.pass = 0;
            self.passes.clear();
        }
        self.pass += 1;
        self.passes.resize(capacity, 0);
        self.exceptions.clear();
        self.exempt.clear();
    }

    /// Returns whether this pass had not come to it yet.
    #[inline]
    fn visit(&mut self, handle: Handle) -> bool {
        std::mem::replace(&mut self.passes[handle], self.pass) != self.pass
    }

    /// Shows or hides a candidate regardless, unless an earlier exception has. Returns whether none had.
    fn except(&mut self, handle: Handle, is_shown: bool) -> bool {
        let is_first = self.visit(handle);
        if is_first {
            self.exceptions.insert(handle, is_shown);
            self.exempt.extend(is_shown.then_some(handle));
        }
        is_first
    }
}

/// Judges the candidates within a peer's reach.
struct Judge<'a> {
    world: &'a World,
    rules: &'a Interest,
    candidates: &'a Candidates,
    peer: PeerId,
    from: Option<Vec3>,
    eyes: Option<AnyId>,
    withheld: Withheld,
}

impl Watcher {
    /// Works out the [`diff`](Self::diff) of this send.
    pub(super) fn filter(
        &mut self,
        world: &World,
        peer: PeerId,
        candidates: &Candidates,
        marks: &mut Marks,
    ) {
        let (interest, (from, eyes)) = (world.interest(), world.viewpoint(peer).unzip());
        let from = from.or(self.viewpoint);
        let has_moved = std::mem::replace(&mut self.viewpoint, from) != from;
        let versions = Some((candidates.version(), interest.version));
        let has_changed = std::mem::replace(&mut self.filtered, versions) != versions;
        let asks_the_game = interest.rules.sight.is_some()
            || (world.registry.kinds.iter()).any(|kind| kind.is_conditional);
        self.diff.entered.clear();
        self.diff.left.clear();
        self.has_stale_overrides = false;
        if !(has_moved || has_changed || asks_the_game) {
            return;
        }
        let mut judge = Judge {
            world,
            rules: &interest.rules,
            candidates,
            peer,
            from,
            eyes: eyes.flatten(),
            withheld: Withheld::default(),
        };
        marks.begin(candidates.capacity());
        self.mark_exceptions(&mut judge, marks);
        let live = self.review(&mut judge, marks) + self.admit(&mut judge, marks);
        let it = judge.withheld;
        let others = it.by_override + it.by_condition + it.by_sight;
        let by_radius = (candidates.live_count() - live) as u32 - others;
        self.diff.withheld = Withheld { by_radius, ..it };
    }

    fn mark_exceptions(&mut self, judge: &mut Judge<'_>, marks: &mut Marks) {
        let (world, candidates) = (judge.world, judge.candidates);
        for handle in (world.all_owned_by(judge.peer)).filter_map(|id| candidates.find(id)) {
            marks.except(handle, true);
        }
        let interest = world.peer_state::<PeerInterest>(judge.peer);
        for (&id, &relevance) in interest.into_iter().flat_map(|it| &it.overrides) {
            let Some(handle) = candidates.find(id) else {
                self.has_stale_overrides = true;
                continue;
            };
            let is_shown = relevance == Relevance::Pinned;
            if candidates[handle].nature != Nature::Secret && marks.except(handle, is_shown) {
                judge.withheld.by_override += u32::from(!is_shown && candidates[handle].is_live());
            }
        }
    }

    /// Takes away those that the peer is no longer told of. Returns how many of the rest are live.
    fn review(&mut self, judge: &mut Judge<'_>, marks: &mut Marks) -> usize {
        let (spots, outer) = (judge.candidates.spots(), judge.rules.outer_radius());
        // Most are plain entities that are still within the radius, which is all that there is to ask.
        let (from, reach) = match (judge.origin(), &judge.rules.sight) {
            (Some(from), None) => (from, outer.map_or(f32::INFINITY, |it| it * it)),
            _ => (Vec3::ZERO, f32::NEG_INFINITY),
        };
        let (mut index, mut dead) = (0, 0);
        while let Some(seen) = self.seen.get_mut(index) {
            let spot = spots[seen.handle as Handle];
            let is_usual =
                spot.serial == seen.serial && spot.position.distance_squared(from) <= reach;
            if (is_usual && marks.visit(seen.handle as Handle))
                || judge.review(seen, marks, &mut dead)
            {
                index += 1;
            } else {
                self.diff.left.push(self.seen.swap_remove(index).id);
            }
        }
        self.seen.len() - dead
    }

    /// Adds those that it is told of from now on. Returns how many of them are live.
    fn admit(&mut self, judge: &mut Judge<'_>, marks: &Marks) -> usize {
        let (candidates, mut live) = (judge.candidates, 0);
        let mut show = |handle: Handle, unseen| {
            live += usize::from(candidates[handle].is_live());
            self.diff.entered.push(candidates[handle].id);
            self.seen.push(Seen::new(candidates, handle, unseen));
        };
        for &handle in marks.exempt.iter().filter(|it| marks.exceptions[it]) {
            show(handle, EXEMPT);
        }
        let (passes, pass) = (&marks.passes[..], marks.pass);
        candidates.near(
            judge.origin(),
            |handle| passes[handle] != pass,
            &mut |handle, to| {
                if let Some(unseen) = judge.judge(handle, to, None) {
                    show(handle, unseen);
                }
            },
        );
        live
    }
}

impl Judge<'_> {
    /// Where the peer looks from. With no rule that needs to know, anywhere will do.
    fn origin(&self) -> Option<Vec3> {
        let needs_viewpoint = self.rules.radius.is_some() || self.rules.sight.is_some();
        self.from.or((!needs_viewpoint).then_some(Vec3::ZERO))
    }

    /// Returns whether one that the peer has is to stay, and counts it if it stays as a tombstone.
    #[inline(never)]
    fn review(&mut self, seen: &mut Seen, marks: &mut Marks, dead: &mut usize) -> bool {
        let handle = seen.handle as Handle;
        if !self.candidates.holds(handle, seen.id) {
            return false;
        }
        let unseen = if marks.visit(handle) {
            let radius = match seen.unseen {
                EXEMPT => self.rules.radius,
                _ => self.rules.outer_radius(),
            };
            (self.within(handle, radius.map(|it| it * it)))
                .and_then(|to| self.judge(handle, to, Some(seen.unseen)))
        } else {
            (marks.exceptions.insert(handle, false) == Some(true)).then_some(EXEMPT)
        };
        let Some(unseen) = unseen else { return false };
        *seen = Seen::new(self.candidates, handle, unseen);
        *dead += usize::from(!self.candidates[handle].is_live());
        true
    }

    /// Where a candidate is, if it has no position or the square of its distance is within `reach`.
    #[inline]
    fn within(&self, handle: Handle, reach: Option<f32>) -> Option<Vec3> {
        let candidate = &self.candidates[handle];
        if candidate.nature == Nature::Secret {
            return None;
        }
        let Some(to) = self.candidates.position(handle) else {
            return Some(Vec3::ZERO);
        };
        let from = self.origin()?;
        (reach.is_none_or(|it| to.distance_squared(from) <= it)).then_some(to)
    }

    /// For how many sends a candidate has been out of sight, unless it is to be hidden. It has that
    /// count from `before` if the peer has it.
    #[inline]
    fn judge(&mut self, handle: Handle, to: Vec3, before: Option<u8>) -> Option<u8> {
        match (self.candidates[handle].nature, &self.rules.sight) {
            (Nature::Plain, None) => Some(0),
            _ => self.ask_the_game(handle, to, before),
        }
    }

    fn ask_the_game(&mut self, handle: Handle, to: Vec3, before: Option<u8>) -> Option<u8> {
        let (world, rules, peer) = (self.world, self.rules, self.peer);
        let candidate = self.candidates[handle];
        let (entity, is_live, was_seen) = (candidate.id, candidate.is_live(), before.is_some());
        // Whoever has an entity sees it go, whatever its last handler did to its fields.
        let is_refused = match candidate.nature {
            Nature::Conditional => {
                !(world.passes_condition(entity.kind, entity.index as usize, peer)
                    || was_seen && world.levels().tombstones.contains_key(&entity))
            }
            Nature::Tombstone => !was_seen && !world.tombstone_passes_condition(entity, peer),
            _ => false,
        };
        if is_refused {
            self.withheld.by_condition += u32::from(is_live);
            return None;
        }
        let is_clear = match (&rules.sight, self.from) {
            (Some(sight), Some(from)) if candidate.has_position => {
                let line = Sightline {
                    peer,
                    entity,
                    from: from + rules.eye,
                    to: to + rules.eye,
                };
                sight.is_clear(world, line, self.eyes)
            }
            _ => true,
        };
        let damped = before.filter(|&it| it < rules.damping).map(|it| it + 1);
        let unseen = if is_clear { Some(0) } else { damped };
        self.withheld.by_sight += u32::from(unseen.is_none() && is_live);
        unseen
    }
}
