//! Runs a client's predicted entities ahead of the server, and runs them again when the server disagrees.

mod drawing;
mod members;
mod tracked;

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use self::tracked::{Tracked, Verdict};
use super::{
    InputSender,
    corrections::{Cause, Corrections, Difference},
    sender::HISTORY,
    set::{Poses, SavedBodies, SetReceiver},
    smoothing::Smoother,
};
use crate::{
    clock::Tick,
    protocol::{AnyId, RowRef},
    wire::Malformed,
    world::{Hook, Id, Networked, RowReader, SlotIndex, World},
};

/// For how long after a surprise, or a late input, corrections are put down to it.
const BLAME: Duration = Duration::from_millis(250);

/// The server's values for an entity, in the owner's view, and the newest tick that they hold for.
type AuthoritativeState<'a> = (Tick, RowRef<'a>);

/// An entity that the server had otherwise on a tick.
type Wrong = (AnyId, Tick, Vec<Difference>);

/// Client-side prediction with server reconciliation.
///
/// Each update: [`restore`](Self::restore); [`reconcile`](Self::reconcile); show what has arrived, between
/// taking back what is [`borrowed`](Self::borrowed) and [`regroup`](Self::regroup); `reconcile` again;
/// [`step`](Self::step) on each tick; and [`draw`](Self::draw).
#[derive(Debug)]
pub(crate) struct Predictor {
    /// By the id that each had when it was first seen, which is the order of their steps.
    entities: BTreeMap<AnyId, Tracked>,
    smoother: Smoother,
    poses: Poses,
    set: SetReceiver,
    /// While there is a set: the tick of the frame that was last checked, from which every history is kept.
    floor: Option<Tick>,
    /// The rigid bodies on each tick since then that a frame may be of.
    bodies: VecDeque<(Tick, SavedBodies)>,
    /// Whether the members have changed since the last replay.
    is_regrouped: bool,
    pub(crate) corrections: Corrections,
    /// The last tick on which the server is known to have guessed this client's input.
    pub(crate) guessed_on: Option<Tick>,
}

impl Predictor {
    /// A correction takes `fade` to disappear.
    pub(crate) fn new(fade: Duration) -> Self {
        Self {
            entities: BTreeMap::new(),
            smoother: Smoother::new(fade),
            poses: Poses::new(fade),
            set: SetReceiver::default(),
            floor: None,
            bodies: VecDeque::new(),
            is_regrouped: false,
            corrections: Corrections::default(),
            guessed_on: None,
        }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.entities.is_empty()
    }

    /// Whether it predicts any entity of the client's own, so that inputs must flow.
    pub(crate) fn has_own(&self) -> bool {
        self.entities.values().any(|it| it.is_own)
    }

    /// Puts the predicted values back in place of those that were drawn.
    pub(crate) fn restore(&mut self, world: &mut World) -> Result<(), Malformed> {
        self.entities
            .retain(|_, it| world.find(it.id) == Some(it.slot));
        self.entities.values_mut().try_for_each(|entity| {
            world.pack(entity.id.kind, entity.slot, true, &mut entity.drawn);
            entity.write(world, entity.newest())
        })
    }

    /// Checks each prediction against the server's state, and replays up to the world's tick if one
    /// was wrong or ticks were skipped. Returns how many were wrong: of its own, and of the rest.
    pub(crate) fn reconcile<'a>(
        &mut self,
        world: &mut World,
        inputs: &InputSender,
        now: Duration,
        state_of: impl Fn(&World, AnyId) -> Option<AuthoritativeState<'a>>,
    ) -> Result<[u64; 2], Malformed> {
        (self.entities).retain(|_, it| {
            world.find(it.id) == Some(it.slot) && (!it.is_own || world.owns(it.id))
        });
        let (mut wrong, mut needs_replay) = (Vec::new(), std::mem::take(&mut self.is_regrouped));
        let samples = self.newest_samples(world);
        for (id, slot) in self.newly_owned(world) {
            if let Some(state) = state_of(world, id) {
                // Its fields may be older than that state, but nothing was predicted to be wrong.
                let verdict = self
                    .track(world, id, slot, state.0)
                    .check(world, state, None);
                needs_replay |= !matches!(verdict, Verdict::Right);
            }
        }
        needs_replay |= self.check_frame(world, &mut wrong);
        for entity in self.entities.values_mut() {
            let state = state_of(world, entity.id).filter(|_| entity.is_own);
            match state.map(|state| (state.0, entity.check(world, state, self.floor))) {
                Some((tick, Verdict::Wrong(how))) => wrong.push((entity.id, tick, how)),
                Some((_, Verdict::Unknown)) => needs_replay = true,
                Some((_, Verdict::Right)) | None => {}
            }
            needs_replay |= entity.newest().tick < world.tick;
        }
        if needs_replay || !wrong.is_empty() {
            self.replay(world, inputs, now)?;
            let newer = self.newest_samples(world);
            for (id, was, became) in samples
                .into_iter()
                .filter_map(|(id, was)| Some((id, was, *newer.get(&id)?)))
            {
                self.poses.correct(world, id, [was, became], now);
            }
        }
        Ok(self.report(world, inputs, wrong))
    }

    fn report(&mut self, world: &mut World, inputs: &InputSender, wrong: Vec<Wrong>) -> [u64; 2] {
        let has_bodies = self.entities.values().any(Tracked::is_moved);
        let firsts = wrong.into_iter().filter_map(|(id, tick, all)| {
            Some((
                id,
                tick,
                all.into_iter().find(|it| !(has_bodies && it.is_slight()))?,
            ))
        });
        let mut wrong = Vec::from_iter(firsts);
        wrong.sort_by_key(|it| it.0);
        wrong.dedup_by_key(|it| it.0);
        let mut counts = [0; 2];
        for (id, tick, difference) in wrong {
            let cause = self.cause(world, inputs, id, tick);
            self.corrections
                .push(&world.registry, (id, tick), difference, cause);
            counts[usize::from(!world.owns(id))] += 1;
            if world.owns(id) {
                world.run_hooks(id, Hook::Reconcile);
            }
        }
        counts
    }

    fn cause(&self, world: &World, inputs: &InputSender, id: AnyId, tick: Tick) -> Cause {
        let window = world.registry.rate.ticks(BLAME) as u64;
        let is_late = self.guessed_on.is_some_and(|it| {
            tick.since(it) <= window && inputs.changes_in(Tick(it.0.saturating_sub(window))..=tick)
        });
        let surprise = self
            .set
            .surprise
            .filter(|it| tick.since(it.0) <= window)
            .map(|it| it.1);
        let is_stepped = self.entities.get(&id).is_some_and(|it| it.has_fields);
        match world.owner_of(id).filter(|_| !world.owns(id)) {
            Some(owner) if !is_stepped || self.set.has_surprised(owner, tick, window) => {
                Cause::OtherPlayer(owner)
            }
            None if is_late => Cause::LateInput,
            _ => surprise.map_or(Cause::Unpredicted, Cause::OtherPlayer),
        }
    }

    fn newly_owned(&self, world: &World) -> Vec<(AnyId, SlotIndex)> {
        let kinds = (0..).zip(&world.registry.kinds);
        let kinds = kinds.filter(|(_, kind)| kind.is_predicted);
        (kinds.flat_map(|(kind, _)| world.table(kind).live()))
            .filter(|(_, slot)| world.is_owner(slot.owner))
            .filter(|(_, slot)| !self.entities.contains_key(&slot.alias.unwrap_or(slot.id)))
            .map(|(index, slot)| (slot.alias.unwrap_or(slot.id), index))
            .collect()
    }

    /// Starts to predict an entity from its present values, which are those of `tick`.
    fn track(&mut self, world: &mut World, id: AnyId, slot: SlotIndex, tick: Tick) -> &mut Tracked {
        let entity = Tracked::new(world, id, slot, tick);
        self.entities.entry(id).insert_entry(entity).into_mut()
    }

    fn replay(
        &mut self,
        world: &mut World,
        inputs: &InputSender,
        now: Duration,
    ) -> Result<(), Malformed> {
        let mut drawn = Vec::new();
        for entity in self.entities.values_mut() {
            let (id, slot) = (entity.id, entity.slot);
            if entity.has_fields {
                let predicted = world.packed_exactly(id.kind, slot);
                drawn.push((
                    id,
                    slot,
                    predicted,
                    self.smoother.displaced(world, id, slot, now)?,
                ));
            }
            entity.go_back(world)?;
        }
        let end = world.tick;
        let ticks = self.entities.values().map(|entity| entity.newest().tick);
        let start = ticks.min().unwrap_or(end).max(oldest_kept(world));
        world.tick = start;
        self.restore_bodies(world);
        world.handlers.is_replaying = true;
        let replayed: Result<(), Malformed> = (start.0 + 1..=end.0).try_for_each(|tick| {
            world.tick = Tick(tick);
            self.run_steps(world, inputs)?;
            // One of the client's own started from an older state than the frame that the rest start from.
            if self.floor == Some(world.tick) {
                (self.entities.values()).try_for_each(|it| it.write(world, it.newest()))?;
                self.restore_bodies(world);
            }
            Ok(())
        });
        (world.handlers.is_replaying, world.tick) = (false, end);
        replayed?;
        for entity in self.entities.values_mut() {
            entity.catch_up(world)?;
        }
        for (id, slot, predicted, was) in drawn {
            // A replay for the sake of others must not drag out its fade.
            let replayed = world.find(id).map(|_| world.packed_exactly(id.kind, slot));
            if replayed
                .as_ref()
                .is_some_and(|it| it.words() != predicted.words())
            {
                self.smoother.start(world, id, was, now, Duration::ZERO);
            }
            world
                .spare_packers
                .extend(replayed.into_iter().chain([predicted]));
        }
        self.announce(world)
    }

    /// Runs the steps of the world's tick, with its input.
    pub(crate) fn step(
        &mut self,
        world: &mut World,
        inputs: &InputSender,
    ) -> Result<(), Malformed> {
        self.run_steps(world, inputs)?;
        let oldest = oldest_kept(world);
        world.forget_spawns_before(oldest);
        for entity in self.entities.values_mut() {
            entity.forget_before(world, oldest);
        }
        self.announce(world)
    }

    fn run_steps(&mut self, world: &mut World, inputs: &InputSender) -> Result<(), Malformed> {
        let tick = world.tick;
        inputs.present(world)?;
        self.set.present(world)?;
        world.begin_steps();
        let is_behind = |entity: &Tracked| entity.newest().tick < tick;
        for entity in self.entities.values().filter(|it| is_behind(it)) {
            entity.step(world);
        }
        self.step_bodies(world);
        for entity in self.entities.values_mut().filter(|it| is_behind(it)) {
            entity.end_tick(world)?;
        }
        for id in std::mem::take(&mut world.prediction().born) {
            if let Some(entity) = self.entities.get_mut(&id) {
                entity.start_again(world);
            } else if let Some(slot) = world.find(id)
                && world.registry.kind(id.kind).is_predicted
            {
                self.track(world, id, slot, tick);
            }
        }
        Ok(())
    }

    /// Runs the change hooks of the client's own predicted fields that differ from what the hooks last saw.
    fn announce(&mut self, world: &mut World) -> Result<(), Malformed> {
        for entity in self.entities.values_mut().filter(|it| it.is_own) {
            let (kind, slot) = (entity.id.kind, entity.slot);
            let mut current = world.packed_exactly(kind, slot);
            if !current.is_refused() && current.words() != entity.announced.words() {
                world.write_predicted(kind, slot, &current, Some(&entity.announced))?;
                std::mem::swap(&mut current, &mut entity.announced);
            }
            world.spare_packers.push(current);
        }
        Ok(())
    }

    /// An entity made from its newest prediction.
    pub(crate) fn predicted<T: Networked>(&self, world: &World, id: Id<T>) -> Option<T> {
        let (site, id) = (world.registry.site_of(id)?, AnyId::from(id));
        let fields = &self.entities.get(&key(world, id)?)?.newest().fields;
        let reading = world.registry.kind(id.kind).view(true).reading;
        let source = |field| Some(fields.words_of(field));
        T::build(&mut RowReader::new(&source, reading).starting_at(site.first_field)).ok()
    }
}

/// The earliest tick from which a replay may start.
fn oldest_kept(world: &World) -> Tick {
    let kept = world.registry.rate.ticks(HISTORY) as u64;
    Tick(world.tick.0.saturating_sub(kept))
}

/// The id that an entity had when this client first saw it.
fn key(world: &World, id: AnyId) -> Option<AnyId> {
    let index = world.find(id)?;
    let slot = &world.table(id.kind).slots[index];
    Some(slot.alias.unwrap_or(slot.id))
}
