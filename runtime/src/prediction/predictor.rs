//! Runs a client's own entities ahead of the server, and runs them again when the server disagrees.

use std::{
    collections::{BTreeMap, VecDeque},
    time::Duration,
};

use super::{InputSender, sender::HISTORY, smoothing::Smoother};
use crate::{
    clock::Tick,
    protocol::{AnyId, Layout, RowRef},
    wire::Malformed,
    world::{Blend, Blender, Hook, Id, Networked, RowPacker, RowReader, SlotIndex, World},
};

/// The server's values for an entity, in the owner's view, and the newest tick that they hold for.
type AuthoritativeState<'a> = (Tick, RowRef<'a>);

/// An entity after the steps of one tick.
#[derive(Debug)]
struct Snapshot {
    tick: Tick,
    fields: RowPacker,
    is_hidden: bool,
}

/// The prediction history of one entity.
#[derive(Debug)]
struct Tracked {
    id: AnyId,
    slot: SlotIndex,
    /// Never empty. The first is where a replay starts: the server's state, or a predicted spawn.
    history: VecDeque<Snapshot>,
    /// The tick of the last state of the server's that was checked.
    checked: Option<Tick>,
    /// The values that its change hooks last saw.
    announced: RowPacker,
    /// The values that it was last drawn with, before they were restored.
    drawn: RowPacker,
}

/// Client-side prediction with server reconciliation.
///
/// Each update: [`restore`](Self::restore); [`reconcile`](Self::reconcile), both before and after
/// what has arrived is shown; [`step`](Self::step) on each tick; and [`draw`](Self::draw).
#[derive(Debug)]
pub(crate) struct Predictor {
    /// By the id that each had when it was first seen, which is the order of their steps.
    entities: BTreeMap<AnyId, Tracked>,
    smoother: Smoother,
}

impl Predictor {
    /// A correction takes `fade` to disappear.
    pub(crate) fn new(fade: Duration) -> Self {
        Self {
            entities: BTreeMap::new(),
            smoother: Smoother::new(fade),
        }
    }

    pub(crate) fn is_idle(&self) -> bool {
        self.entities.is_empty()
    }

    /// Puts the predicted values back in place of those that were drawn.
    pub(crate) fn restore(&mut self, world: &mut World) -> Result<(), Malformed> {
        self.entities.values_mut().try_for_each(|entity| {
            world.pack(entity.id.kind, entity.slot, true, &mut entity.drawn);
            entity.write(world, entity.newest())
        })
    }

    /// Checks each prediction against the server's state, and replays up to the world's tick if one
    /// was wrong or ticks were skipped. Returns how many were wrong.
    pub(crate) fn reconcile<'a>(
        &mut self,
        world: &mut World,
        inputs: &InputSender,
        now: Duration,
        state_of: impl Fn(&World, AnyId) -> Option<AuthoritativeState<'a>>,
    ) -> Result<u64, Malformed> {
        let mut handovers = std::mem::take(&mut world.prediction().handovers);
        for (id, was) in &mut handovers {
            if let Some(entity) = key(world, *id).and_then(|key| self.entities.get_mut(&key)) {
                std::mem::swap(was, &mut entity.drawn);
            }
        }
        world.prediction().handovers = handovers;

        self.entities
            .retain(|_, it| world.find(it.id) == Some(it.slot) && world.owns(it.id));
        let (mut wrong, mut needs_replay) = (Vec::new(), false);
        for (id, slot) in self.newly_owned(world) {
            if let Some(state) = state_of(world, id) {
                // Its fields may be older than that state, but nothing was predicted to be wrong.
                let verdict = self.track(world, id, slot, state.0).check(world, state);
                needs_replay |= !matches!(verdict, Verdict::Right);
            }
        }
        for entity in self.entities.values_mut() {
            match state_of(world, entity.id).map(|state| entity.check(world, state)) {
                Some(Verdict::Wrong) => wrong.push(entity.id),
                Some(Verdict::Unknown) => needs_replay = true,
                Some(Verdict::Right) | None => {}
            }
            needs_replay |= entity.newest().tick < world.tick;
        }
        if needs_replay || !wrong.is_empty() {
            self.replay(world, inputs, now)?;
        }
        for &id in &wrong {
            world.run_hooks(id, Hook::Reconcile);
        }
        Ok(wrong.len() as u64)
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
        let mut entity = Tracked {
            id,
            slot,
            history: VecDeque::new(),
            checked: None,
            announced: world.packed_exactly(id.kind, slot),
            drawn: world.packed_exactly(id.kind, slot),
        };
        entity.save(world, tick);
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
            drawn.push((id, self.smoother.displaced(world, id, slot, now)?));
            let undone = entity.history.drain(1..).map(|snapshot| snapshot.fields);
            world.spare_packers.extend(undone);
            entity.write(world, entity.newest())?;
        }
        let end = world.tick;
        let ticks = self.entities.values().map(|entity| entity.newest().tick);
        let start = ticks.min().unwrap_or(end).max(oldest_kept(world));
        world.handlers.is_replaying = true;
        let replayed = (start.0 + 1..=end.0).try_for_each(|tick| {
            world.tick = Tick(tick);
            self.run_steps(world, inputs)
        });
        (world.handlers.is_replaying, world.tick) = (false, end);
        replayed?;
        for (id, was) in drawn {
            self.smoother.start(world, id, was, now, Duration::ZERO);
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
        world.begin_steps();
        let is_behind = |entity: &Tracked| entity.newest().tick < tick;
        for entity in self.entities.values().filter(|it| is_behind(it)) {
            world.step(entity.id);
        }
        for entity in self.entities.values_mut().filter(|it| is_behind(it)) {
            entity.save(world, tick);
        }
        for id in std::mem::take(&mut world.prediction().born) {
            if let Some(entity) = self.entities.get_mut(&id) {
                entity.history.clear();
                entity.save(world, tick);
            } else if let Some(slot) = world.find(id)
                && world.registry.kind(id.kind).is_predicted
            {
                self.track(world, id, slot, tick);
            }
        }
        Ok(())
    }

    /// Runs the change hooks of the predicted fields that differ from what the hooks last saw.
    fn announce(&mut self, world: &mut World) -> Result<(), Malformed> {
        for entity in self.entities.values_mut() {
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

    /// Writes the values to draw: `fraction` of the way through the last tick, less any correction
    /// that has yet to fade. `view_of` says where the others of a type are drawn.
    pub(crate) fn draw(
        &mut self,
        world: &mut World,
        fraction: f32,
        now: Duration,
        view_of: impl Fn(u16) -> f64,
    ) -> Result<(), Malformed> {
        let registry = world.registry.clone();
        for entity in self.entities.values() {
            let layout = registry.kind(entity.id.kind).view(true);
            let (to, from) = (&entity.newest().fields, entity.history.iter().nth_back(1));
            if let Some(Snapshot { fields: from, .. }) = from
                && (layout.teleports).is_some_and(|n| from.words_of(n) == to.words_of(n))
                // An offset from one parent does not blend with that from another.
                && (layout.links.iter()).all(|&n| from.words_of(n) == to.words_of(n))
            {
                let from = |n: usize| layout.fields[n].is_predicted.then(|| from.words_of(n));
                let to = |n| Some(to.words_of(n));
                let mut blender = Blender::new(layout, &from, &to, Blend::Mix(fraction));
                world.blend(entity.id.kind, entity.slot, &mut blender)?;
            }
        }
        for (id, was) in std::mem::take(&mut world.prediction().handovers) {
            let shift = world
                .registry
                .rate
                .time(world.tick.position() - view_of(id.kind));
            self.smoother.start(world, id, was, now, shift);
        }
        self.smoother.draw(world, now)
    }

    /// An entity made from its newest prediction.
    pub(crate) fn predicted<T: Networked>(&self, world: &World, id: Id<T>) -> Option<T> {
        let (first, id) = (world.registry.site_of(id)?.first_field, AnyId::from(id));
        let fields = &self.entities.get(&key(world, id)?)?.newest().fields;
        let reading = world.registry.kind(id.kind).view(true).reading;
        let source = |field| Some(fields.words_of(field));
        T::build(&mut RowReader::new(&source, reading).starting_at(first)).ok()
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

enum Verdict {
    Right,
    Wrong,
    /// There was no prediction for the tick of the server's state.
    Unknown,
}

impl Tracked {
    fn newest(&self) -> &Snapshot {
        self.history.back().expect("a history is never empty")
    }

    /// Adds the entity's present values as those of `tick`. Values that break a limit are not kept.
    fn save(&mut self, world: &mut World, tick: Tick) {
        let fields = world.packed_exactly(self.id.kind, self.slot);
        let is_hidden = world.table(self.id.kind).slots[self.slot].is_hidden;
        match self.history.back_mut().filter(|_| fields.is_refused()) {
            Some(last) => last.tick = tick,
            None => self.history.push_back(Snapshot {
                tick,
                fields,
                is_hidden,
            }),
        }
    }

    fn write(&self, world: &mut World, snapshot: &Snapshot) -> Result<(), Malformed> {
        world.table_mut(self.id.kind).slots[self.slot].is_hidden = snapshot.is_hidden;
        if snapshot.fields.is_refused() {
            return Ok(());
        }
        world.write_predicted(self.id.kind, self.slot, &snapshot.fields, None)
    }

    fn forget_before(&mut self, world: &mut World, tick: Tick) {
        while self.history.len() > 1 && self.history[0].tick < tick {
            let old = self.history.pop_front().map(|snapshot| snapshot.fields);
            world.spare_packers.extend(old);
        }
    }

    /// Compares the server's state with what was predicted for its tick, and starts the replay from it.
    fn check(&mut self, world: &mut World, (tick, row): AuthoritativeState<'_>) -> Verdict {
        if self.checked >= Some(tick) {
            return Verdict::Right;
        }
        self.checked = Some(tick);
        self.forget_before(world, tick);
        let registry = world.registry.clone();
        let (layout, first) = (registry.kind(self.id.kind).view(true), &mut self.history[0]);
        // It may have been predicted before the server named an entity that it holds the id of.
        world.translate_row(self.id.kind, true, &mut first.fields);
        let verdict = match first.tick == tick {
            true if first.agrees(layout, row) => return Verdict::Right,
            true => Verdict::Wrong,
            false => Verdict::Unknown,
        };
        (first.tick, first.is_hidden) = (tick, false);
        first.fields.copy_row(layout, row);
        verdict
    }
}

impl Snapshot {
    fn agrees(&self, layout: &Layout, row: RowRef<'_>) -> bool {
        let mut fields = layout.fields.iter().enumerate();
        !self.is_hidden
            && fields.all(|(n, it)| {
                !it.is_predicted || it.is_same(self.fields.words_of(n), layout.field(row, n))
            })
    }
}
