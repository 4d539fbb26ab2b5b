//! A client's side of replication: stores the frames that arrive, and shows each when it is due.

mod block;
mod drawing;
mod entering;
mod hooks;
mod owned;
mod shown;
mod upcoming;

use std::{cmp::Reverse, collections::BinaryHeap, sync::Arc};

use rustc_hash::FxHashSet;

pub(crate) use self::drawing::{ViewTime, lag_of};
use self::{block::ReplicaBlock, shown::Shown, upcoming::Upcoming};
use crate::{
    clock::Tick,
    protocol::{AnyId, MAX_WAIT, Row},
    replication::{
        BlockSnapshot, EntityEvent, ReplicaEvent,
        coding::{
            change::{Step, Stream, Streamed},
            chunk,
            handle::{BlockId, BlockMap, RowHandle, grown},
        },
    },
    wire::{BitReader, Malformed},
    world::{GameCode, SlotIndex, World},
};

/// A block holds at most this many times its usual frames, should they all lie in the future.
const MAX_FRAMES_FACTOR: usize = 4;

/// Frames that have not been shown, each with the events that its change hooks wait for.
type Frames = BinaryHeap<Reverse<(Tick, BlockId, u64)>>;

/// Snapshot interpolation: a client's buffer of the server's state.
///
/// Each update: read what has arrived; then, for each *moment* up to the view,
/// [`show_frames`](Self::show_frames), show the [`EntityEvent`]s and [`announce`](Self::announce);
/// and last [`finish`](Self::finish). A moment is a position of the view. A row is due when its
/// type's own view, which may lag, reaches its tick.
pub(crate) struct Replica {
    code: Arc<GameCode>,
    blocks: BlockMap<ReplicaBlock>,
    /// By kind and slot.
    shown: Vec<Vec<Option<Shown>>>,
    stream: Stream,
    /// The entity types that are drawn behind the view, and by how much.
    lags: Vec<(u16, f64)>,
    /// For each of those, and last for all the others.
    waiting: Vec<Frames>,
    /// The latest moment that has been shown.
    moment: f64,
    upcoming: Upcoming,
    /// The entities whose change hooks have yet to run.
    unannounced: Vec<AnyId>,
    /// The predicted spawns that have the server's ids, and whose spawns wait for the view.
    confirmed: FxHashSet<AnyId>,
    /// The blocks that gained a frame in this update.
    arrived: Vec<BlockId>,
    /// The entities that entered a block in this update.
    entered: Vec<AnyId>,
    /// The blocks that have something to draw.
    restless: Vec<BlockId>,
    rows_arrived: u64,
}

impl Replica {
    pub(crate) fn new(code: Arc<GameCode>, lags: &[(u16, f64)]) -> Self {
        Self {
            blocks: BlockMap::default(),
            shown: code.vtables.iter().map(|_| Vec::new()).collect(),
            stream: Stream::default(),
            lags: lags.to_vec(),
            waiting: vec![Frames::new(); lags.len() + 1],
            moment: 0.0,
            upcoming: Upcoming::default(),
            unannounced: Vec::new(),
            confirmed: FxHashSet::default(),
            arrived: Vec::new(),
            entered: Vec::new(),
            restless: Vec::new(),
            rows_arrived: 0,
            code,
        }
    }

    /// Takes the present lags of the types that it was made with.
    pub(crate) fn set_lags(&mut self, lags: &[(u16, f64)]) {
        self.lags.copy_from_slice(lags);
    }

    /// Whether any type has a delay of its own.
    pub(crate) fn has_lags(&self) -> bool {
        !self.lags.is_empty()
    }

    /// The moment by which the view, the game and these entities have all reached `tick`.
    pub(crate) fn moment_of(&self, tick: Tick, ids: impl IntoIterator<Item = AnyId>) -> f64 {
        let ids = ids.into_iter().chain([AnyId::GAME]);
        tick.position() + ids.fold(0.0, |most, id| lag_of(&self.lags, id.kind).max(most))
    }

    /// How many rows have come over the stream in place of a datagram.
    pub(crate) fn rows_arrived(&self) -> u64 {
        self.rows_arrived
    }

    /// Decodes and stores a chunk of a datagram of tick `now`, whose change hooks wait for so many
    /// `events`. Returns how many private rows it holds, or `None` if it is too old to decode.
    pub(crate) fn read_chunk(
        &mut self,
        now: Tick,
        events: u64,
        input: &mut BitReader<'_>,
    ) -> Result<Option<u32>, Malformed> {
        let id = BlockId::read(&self.code.registry, input)?;
        let history = &mut self.blocks.entry(id).history;
        let Some(frame) = chunk::decode(&self.code.registry, id, history, now, input)? else {
            return Ok(None);
        };
        let rows = frame.filled.count_ones();
        // State that outruns its spawn is stored and acknowledged too, and shown after the spawn.
        self.store(id, frame, events);
        Ok(Some(if id.is_owners() { rows } else { 0 }))
    }

    /// Reads the item of the stream that follows so many `events`. A row is stored like a chunk; anything else is
    /// returned, if it `is_kept`.
    pub(crate) fn read_change(
        &mut self,
        now: Tick,
        events: u64,
        is_kept: impl FnOnce(&EntityEvent) -> bool,
        input: &mut BitReader<'_>,
    ) -> Result<Option<EntityEvent>, Malformed> {
        match self.stream.read(&self.code.registry, now, input)? {
            Streamed::EntityEvent(change) => {
                if !is_kept(&change) {
                    return Ok(None);
                }
                let drawn = self.moment - lag_of(&self.lags, change.id.kind);
                self.upcoming.push(&self.code.registry, now, &change, drawn);
                Ok(Some(change))
            }
            Streamed::Part => Ok(None),
            Streamed::Row(handle, tick, row) => {
                let history = &mut self.blocks.entry(handle.block).history;
                let mut frame = history.blank(handle.block.layout(&self.code.registry), tick);
                frame.fill(handle.slot, handle.epoch);
                frame.moving_since =
                    chunk::sends_before(&self.code.registry, tick, 1).unwrap_or_default();
                frame.set_row(handle.slot, row.as_ref());
                self.store(handle.block, frame, events);
                self.rows_arrived += 1;
                Ok(None)
            }
        }
    }

    fn store(&mut self, id: BlockId, frame: BlockSnapshot, events: u64) {
        let own = self.lags.iter().position(|lag| lag.0 == id.kind);
        self.waiting[own.unwrap_or(self.lags.len())].push(Reverse((frame.tick, id, events)));
        self.arrived.push(id);
        self.stir(id);
        let most = id.layout(&self.code.registry).frames_kept * MAX_FRAMES_FACTOR;
        let block = self.blocks.entry(id);
        block.trim(most, Tick(u64::MAX));
        block.history.merge(frame);
    }

    /// The moment at which a change of `tick` is due: once its entity, and those that its hooks may
    /// read, have been drawn up to it. One that comes into view or goes out of it has no path to finish.
    pub(crate) fn moment_of_change(&self, world: &World, tick: Tick, change: &EntityEvent) -> f64 {
        let moment = match self.has_lags() {
            true => self.moment_of(tick, self.entities_read(world, change)),
            false => tick.position(),
        };
        match change.step {
            Step::Despawn => (self.upcoming.last_leg(change.id)).map_or(moment, |it| {
                moment.max(it.span.end + lag_of(&self.lags, change.id.kind))
            }),
            Step::Owner(_) if self.lacks_row_for(world, tick, change) => {
                moment + self.code.registry.rate.ticks(MAX_WAIT)
            }
            _ => moment,
        }
    }

    fn entities_read(&self, world: &World, change: &EntityEvent) -> Vec<AnyId> {
        let (registry, mut ids) = (&self.code.registry, Vec::new());
        ids.extend(matches!(change.step, Step::Despawn | Step::Owner(_)).then_some(change.id));
        for member in [change].into_iter().chain(&change.rig) {
            if let Some((handle, row)) = &member.state
                && self.code.has_lifecycle_hooks(member.id.kind)
            {
                let layout = handle.block.layout(registry);
                registry.find_ids_in((layout, row.as_ref()), &layout.links, &mut ids);
                ids.extend(member.entities().skip(1));
            }
        }
        if let Step::Despawn = change.step {
            let has_links = |kind| !registry.kind(kind).view(true).links.is_empty();
            let lagging = self
                .lags
                .iter()
                .filter(|lag| lag.1 > 0.0 && has_links(lag.0));
            ids.extend(lagging.filter_map(|lag| self.one_that_names(world, lag.0, change.id)));
        }
        ids.retain(|&id| world.contains(id));
        ids
    }

    /// An entity of a kind that has `id` in a field, such as a rider that is still drawn on its deck.
    fn one_that_names(&self, world: &World, kind: u16, id: AnyId) -> Option<AnyId> {
        let (registry, mut named) = (&self.code.registry, Vec::new());
        let slot = self.shown[usize::from(kind)].iter().position(|shown| {
            named.clear();
            for (shown, layout) in shown.iter().map(|it| (it, it.layout(&self.code))) {
                registry.find_ids_in((layout, shown.row.as_ref()), &layout.links, &mut named);
            }
            named.contains(&id)
        });
        slot.map(|slot| world.table(kind).slots[slot].id)
    }

    /// Whether state has overtaken a change of owner, so that it should wait for a newer row in the new
    /// view than it brings. None will come if the entity has changed hands again.
    fn lacks_row_for(&self, world: &World, tick: Tick, change: &EntityEvent) -> bool {
        let (Some((_, shown)), Some((handle, row))) = (self.shown(world, change.id), &change.state)
        else {
            return false;
        };
        let block = self.blocks.get(handle.block);
        let newer = block.and_then(|it| it.newest_row(*handle, tick, shown.latest));
        let (tick, row) = newer.unwrap_or((tick, row.as_ref()));
        *handle != shown.handle
            && shown.would_go_back(&self.code, (*handle, tick, row))
            && !self.upcoming.leaves(change.id, *handle, tick)
    }

    /// Makes a change of tick `tick` take effect, hooks and all. So many `events` have run with it.
    pub(crate) fn show_change(
        &mut self,
        world: &mut World,
        tick: Tick,
        mut change: EntityEvent,
        events: u64,
    ) -> Result<(), Malformed> {
        if let Step::Spawn(_) = change.step {
            return self.show_spawn(world, tick, change);
        }
        let (id, step, state) = (change.id, change.step, change.state.take());
        self.upcoming.pop(id);
        match (step, world.find(id)) {
            (Step::DespawnHidden, _) if world.is_frozen(id) => world.despawn_unseen(id),
            (Step::DespawnHidden, _) => {}
            (Step::Owner(owner), Some(_)) if owner == world.owner_of(id) => {
                self.show_carried(world, id, tick, state)?;
            }
            (Step::Owner(owner), Some(slot)) => {
                if state.is_some() {
                    world.notify(ReplicaEvent::Handover(id, slot));
                    world.set_hidden(id.kind, slot, false);
                }
                self.show_state(world, id, (tick, state), true)?;
                self.announce_if_due(world, id, events)?;
                if let Some(shown) = grown(&mut self.shown[usize::from(id.kind)], slot)
                    && (world.owns(id) || world.is_owner(owner))
                {
                    shown.announced = shown.latest;
                    if world.owns(id) {
                        shown.undo_unsent_writes(world, &self.code, slot)?;
                    }
                }
                world.set_owner(id, owner);
                world.settle();
                self.catch_up(world, id, tick)?;
            }
            (Step::Despawn | Step::Leave, Some(slot)) => {
                self.catch_up(world, id, tick)?;
                self.show_state(world, id, (tick, state), false)?;
                self.announce_one(world, id)?;
                if let Some(shown) = grown(&mut self.shown[usize::from(id.kind)], slot).take() {
                    shown.show_servers_values(world, &self.code, slot)?;
                    self.blocks.entry(shown.handle.block).release_row(slot);
                }
                match step {
                    Step::Leave => world.lose_sight_of(id),
                    _ => world.despawn(id),
                }
            }
            _ => return Err(Malformed("an entity changed before its spawn")),
        }
        Ok(())
    }

    /// Shows the row that was carried for the events after it, or that an event is about to bring.
    pub(crate) fn show_carried(
        &mut self,
        world: &mut World,
        id: AnyId,
        tick: Tick,
        state: Option<(RowHandle, Row)>,
    ) -> Result<(), Malformed> {
        let (Some((slot, shown)), Some((handle, row))) = (self.shown(world, id), &state) else {
            return Ok(());
        };
        if shown.handle.block.is_owners() != handle.block.is_owners() {
            // The change of owner follows in the same send, and the view changes only with that.
            let shown = self.shown[usize::from(id.kind)][slot].as_mut();
            let shown = shown.filter(|shown| shown.latest < tick);
            return shown.map_or(Ok(()), |it| {
                it.preview(world, &self.code, slot, (*handle, row.as_ref()))
            });
        }
        self.show_state(world, id, (tick, state), false)?;
        self.catch_up(world, id, tick)?;
        match self.shown(world, id) {
            // No prediction is checked against an entity's last row.
            Some((_, shown)) if self.upcoming.departs_on(id, tick) => {
                shown.show_servers_values(world, &self.code, slot)
            }
            _ => Ok(()),
        }
    }

    /// Gives an entity the state that a change carries, unless it holds a later one in that view.
    /// If the change `is_handover` to or from this client, it goes back to that state where it can.
    fn show_state(
        &mut self,
        world: &mut World,
        id: AnyId,
        (tick, state): (Tick, Option<(RowHandle, Row)>),
        is_handover: bool,
    ) -> Result<(), Malformed> {
        let Some(((handle, row), slot)) = state.zip(world.find(id)) else {
            return Ok(());
        };
        self.stir(handle.block);
        let Some(shown) = grown(&mut self.shown[usize::from(id.kind)], slot) else {
            return Ok(());
        };
        let has_moved = shown.handle != handle;
        // A gain and a loss within one send move no row. If their hooks saw later values, the next
        // gain could not go back to the owner's fields that it brings.
        let has_owner_view = self.code.registry.kind(id.kind).owner_view.is_some();
        let is_brief = is_handover && has_owner_view && !has_moved && !handle.block.is_owners();
        let is_behind = !has_moved && shown.tick >= tick;
        if has_moved {
            self.blocks.entry(shown.handle.block).release_row(slot);
            self.blocks.entry(handle.block).occupy(handle, slot);
            self.entered.push(id);
        } else if is_behind && !is_brief {
            return Ok(());
        }
        let (block, layout) = (
            self.blocks.entry(handle.block),
            handle.block.layout(&self.code.registry),
        );
        if has_moved || (!is_behind && block.newest_row(handle, tick, Tick(u64::MAX)).is_none()) {
            shown.set_origin(layout, tick, row.as_ref());
        }
        // State may have overtaken the change. The entity goes back only if no hook has seen the later
        // values, and it will have them again before this update ends.
        let newer = block
            .newest_row(handle, tick, shown.latest)
            .unwrap_or((tick, row.as_ref()));
        let can_return = !shown.would_go_back(&self.code, (handle, newer.0, newer.1))
            || self.upcoming.leaves(id, handle, tick);
        let (until, row) = if (has_moved || is_brief) && shown.announced <= tick && can_return {
            shown.latest = tick;
            (tick, row.as_ref())
        } else if is_behind {
            return Ok(());
        } else {
            newer
        };
        let events = if until > tick { block.events } else { 0 };
        if shown.show(world, &self.code, slot, (handle, until, row), events)? {
            self.unannounced.push(id);
        }
        Ok(())
    }

    /// Shows an entity's newest row that is due or no later than `tick`. Its frames may have gone by
    /// without it.
    fn catch_up(&mut self, world: &mut World, id: AnyId, tick: Tick) -> Result<(), Malformed> {
        let until = tick.max(Tick::reached_at(self.moment - lag_of(&self.lags, id.kind)));
        if let Some(slot) = world.find(id)
            && let Some(shown) = grown(&mut self.shown[usize::from(id.kind)], slot)
            && let block = self.blocks.entry(shown.handle.block)
            && let Some((tick, row)) = block.newest_row(shown.handle, shown.tick, until)
            && shown.show(
                world,
                &self.code,
                slot,
                (shown.handle, tick, row),
                block.events,
            )?
        {
            self.unannounced.push(id);
        }
        Ok(())
    }

    /// Whether an entity's values are from `tick` or later, or else it is not here.
    pub(crate) fn has_reached(&self, world: &World, id: AnyId, tick: Tick) -> bool {
        self.shown(world, id).is_none_or(|(_, it)| it.tick >= tick)
    }

    /// The moment of the earliest frame that has not been shown.
    pub(crate) fn next_frame(&self) -> Option<f64> {
        let lags = self.lags.iter().map(|lag| lag.1).chain([0.0]);
        let fronts = self.waiting.iter().zip(lags);
        let moments = fronts.filter_map(|(frames, lag)| Some(frames.peek()?.0.0.position() + lag));
        moments.min_by(f64::total_cmp)
    }

    /// Writes the rows that are due by `moment`, and runs no hook. Returns the latest moment so far.
    pub(crate) fn show_frames(&mut self, world: &mut World, moment: f64) -> Result<f64, Malformed> {
        self.moment = self.moment.max(moment);
        let lags = self.lags.iter().map(|lag| lag.1).chain([0.0]);
        for (frames, lag) in self.waiting.iter_mut().zip(lags) {
            let until = Tick::reached_at(self.moment - lag);
            while let Some(&Reverse((tick, id, events))) =
                frames.peek().filter(|it| it.0.0 <= until)
            {
                frames.pop();
                let block = self.blocks.entry(id);
                block.events = block.events.max(events);
                let Some(frame) = block.history.at(tick) else {
                    continue;
                };
                let entities = &mut self.shown[usize::from(id.kind)];
                let present = (block.occupants.iter()).filter(|it| frame.filled >> it.0 & 1 == 1);
                for slot in present.map(|it| it.1 as SlotIndex) {
                    if let Some(shown) = entities[slot].as_mut().filter(|shown| shown.tick < tick)
                        && let Some(row) = frame.row_of(shown.handle.slot, shown.handle.epoch)
                        && shown.show(world, &self.code, slot, (shown.handle, tick, row), events)?
                    {
                        self.unannounced.push(world.table(id.kind).slots[slot].id);
                    }
                }
            }
        }
        Ok(self.moment)
    }

    /// Ends an update, and drops the frames that are no longer needed.
    pub(crate) fn finish(&mut self, world: &World) {
        for id in self.entered.drain(..) {
            if let Some(slot) = world.find(id)
                && let Some(shown) = grown(&mut self.shown[usize::from(id.kind)], slot)
            {
                shown.is_unpredicted = false;
            }
        }
        for id in self.arrived.drain(..) {
            let view = Tick::reached_at(self.moment - lag_of(&self.lags, id.kind));
            (self.blocks.entry(id)).trim(id.layout(&self.code.registry).frames_kept, view);
        }
    }

    fn shown(&self, world: &World, id: AnyId) -> Option<(SlotIndex, &Shown)> {
        let slot = world.find(id)?;
        Some((
            slot,
            self.shown.get(usize::from(id.kind))?.get(slot)?.as_ref()?,
        ))
    }
}
