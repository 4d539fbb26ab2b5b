//! A client's side of replication: stores the frames that arrive, and shows each when it is due.

mod block;
mod drawing;
mod entering;

use std::{cmp::Reverse, collections::BinaryHeap, sync::Arc};

use self::block::ReplicaBlock;
pub(crate) use self::drawing::{ViewTime, lag_of};
use crate::{
    clock::Tick,
    protocol::{AnyId, FieldLayout, Layout, Row, RowRef, same_words},
    replication::{
        BlockSnapshot, EntityEvent, ReplicaEvent,
        coding::{
            change::{Step, Stream, Streamed},
            chunk,
            handle::{BlockId, BlockMap, RowHandle, grown},
        },
        frames_kept,
    },
    wire::{BitReader, Malformed},
    world::{GameCode, RowReader, SlotIndex, World},
};

/// A block holds at most this many times its usual frames, should they all lie in the future.
const MAX_FRAMES_FACTOR: usize = 4;

/// The server's values that an entity holds.
#[derive(Debug)]
struct Shown {
    /// Where its rows come from, and the tick of the last one that did.
    handle: RowHandle,
    tick: Tick,
    /// The row is laid out for this block, and was the server's on the tick `latest`. These differ
    /// from the above only when a change of owner has come after state that followed it.
    block: BlockId,
    latest: Tick,
    /// Whether the client has owned it since that row, and so may have written to it.
    was_owned: bool,
    row: Row,
    /// The row with which it entered its block, if it is interpolated.
    origin: Option<(Tick, Row)>,
}

/// Snapshot interpolation: a client's buffer of the server's state.
///
/// Each update: read what has arrived; show [`EntityEvent`]s and frames in the order of their ticks;
/// then call [`finish`](Self::finish).
pub(crate) struct Replica {
    code: Arc<GameCode>,
    blocks: BlockMap<ReplicaBlock>,
    /// By kind and slot.
    shown: Vec<Vec<Option<Shown>>>,
    stream: Stream,
    /// The frames that have not been shown.
    waiting: BinaryHeap<Reverse<(Tick, BlockId)>>,
    /// The blocks that gained a frame in this update.
    arrived: Vec<BlockId>,
    /// The entities that entered a block in this update, whose frames may have gone by without them.
    entered: Vec<AnyId>,
    rows_arrived: u64,
}

impl Replica {
    pub(crate) fn new(code: Arc<GameCode>) -> Self {
        Self {
            blocks: BlockMap::default(),
            shown: code.vtables.iter().map(|_| Vec::new()).collect(),
            stream: Stream::default(),
            waiting: BinaryHeap::new(),
            arrived: Vec::new(),
            entered: Vec::new(),
            rows_arrived: 0,
            code,
        }
    }

    /// How many rows have come over the stream in place of a datagram.
    pub(crate) fn rows_arrived(&self) -> u64 {
        self.rows_arrived
    }

    /// Decodes and stores a chunk of a datagram of tick `now`. Returns how many private rows it
    /// holds, or `None` if it is too old to decode.
    pub(crate) fn read_chunk(
        &mut self,
        now: Tick,
        input: &mut BitReader<'_>,
    ) -> Result<Option<u32>, Malformed> {
        let id = BlockId::read(&self.code.registry, input)?;
        let history = &mut self.blocks.entry(id).history;
        let Some(frame) = chunk::decode(&self.code.registry, id, history, now, input)? else {
            return Ok(None);
        };
        let rows = frame.filled.count_ones();
        // State that outruns its spawn is stored and acknowledged too, and shown after the spawn.
        self.store(id, frame);
        Ok(Some(if id.is_owners() { rows } else { 0 }))
    }

    /// Reads an item of the stream. A row is stored like a chunk; anything else is returned.
    pub(crate) fn read_change(
        &mut self,
        now: Tick,
        input: &mut BitReader<'_>,
    ) -> Result<Option<EntityEvent>, Malformed> {
        match self.stream.read(&self.code.registry, now, input)? {
            Streamed::EntityEvent(change) => Ok(Some(change)),
            Streamed::Part => Ok(None),
            Streamed::Row(handle, tick, row) => {
                let history = &mut self.blocks.entry(handle.block).history;
                let mut frame = history.blank(handle.block.layout(&self.code.registry), tick);
                frame.fill(handle.slot, handle.epoch);
                frame.moving_since =
                    chunk::sends_before(&self.code.registry, tick, 1).unwrap_or_default();
                frame.set_row(handle.slot, row.as_ref());
                self.store(handle.block, frame);
                self.rows_arrived += 1;
                Ok(None)
            }
        }
    }

    fn store(&mut self, id: BlockId, frame: BlockSnapshot) {
        self.waiting.push(Reverse((frame.tick, id)));
        self.arrived.push(id);
        let most = frames_kept(&self.code.registry) * MAX_FRAMES_FACTOR;
        let block = self.blocks.entry(id);
        block.trim(most, Tick(u64::MAX));
        block.history.merge(frame);
    }

    /// Makes a change of tick `tick` take effect, hooks and all.
    pub(crate) fn show_change(
        &mut self,
        world: &mut World,
        tick: Tick,
        change: EntityEvent,
    ) -> Result<(), Malformed> {
        if let Step::Spawn(_) = change.step {
            return self.show_spawn(world, tick, change);
        }
        let (id, step) = (change.id, change.step);
        match (step, world.find(id), change.state) {
            (Step::DespawnHidden, ..) if world.is_frozen(id) => world.despawn_unseen(id),
            (Step::DespawnHidden, ..) => {}
            (Step::Owner(owner), Some(slot), state) => {
                if state.is_some() {
                    world.notify(ReplicaEvent::Handover(id, slot));
                    world.table_mut(id.kind).slots[slot].is_hidden = false;
                }
                self.show_state(world, id, slot, tick, state)?;
                self.entered.push(id);
                world.set_owner(id, owner);
                world.settle();
            }
            (Step::Despawn | Step::Leave, Some(slot), state) => {
                self.show_state(world, id, slot, tick, state)?;
                if let Some(shown) = grown(&mut self.shown[usize::from(id.kind)], slot).take() {
                    shown.show_final_values(world, &self.code, slot)?;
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

    /// Brings an entity up to `tick`: with the state that a change carries, or else from frames.
    fn show_state(
        &mut self,
        world: &mut World,
        id: AnyId,
        slot: SlotIndex,
        tick: Tick,
        state: Option<(RowHandle, Row)>,
    ) -> Result<(), Malformed> {
        let (Some((handle, row)), Some(shown)) =
            (state, grown(&mut self.shown[usize::from(id.kind)], slot))
        else {
            return self.catch_up(world, id, tick);
        };
        if shown.handle != handle {
            self.blocks.entry(shown.handle.block).release_row(slot);
            self.blocks.entry(handle.block).occupy(handle, slot);
            shown.origin = origin(handle.block.layout(&self.code.registry), tick, row.as_ref());
        } else if shown.tick >= tick {
            return Ok(());
        }
        shown.show(world, &self.code, slot, handle, tick, row.as_ref())
    }

    /// Shows an entity's newest row that is no later than `tick`, unless it holds a later one.
    pub(crate) fn catch_up(
        &mut self,
        world: &mut World,
        id: AnyId,
        tick: Tick,
    ) -> Result<(), Malformed> {
        let Some(slot) = world.find(id) else {
            return Ok(());
        };
        let Some(shown) = grown(&mut self.shown[usize::from(id.kind)], slot) else {
            return Ok(());
        };
        let block = self.blocks.entry(shown.handle.block);
        shown.catch_up(world, &self.code, slot, block, tick)
    }

    /// The tick of the earliest frame that has not been shown.
    pub(crate) fn next_frame(&self) -> Option<Tick> {
        self.waiting.peek().map(|next| next.0.0)
    }

    /// Shows the frames up to `tick`.
    pub(crate) fn show_frames(&mut self, world: &mut World, until: Tick) -> Result<(), Malformed> {
        while let Some(&Reverse((tick, id))) = self.waiting.peek().filter(|next| next.0.0 <= until)
        {
            self.waiting.pop();
            let block = self.blocks.entry(id);
            let Some(frame) = block.history.at(tick) else {
                continue;
            };
            let entities = &mut self.shown[usize::from(id.kind)];
            let present = (block.occupants.iter()).filter(|it| frame.filled >> it.0 & 1 == 1);
            for slot in present.map(|it| it.1 as SlotIndex) {
                if let Some(shown) = entities[slot].as_mut().filter(|shown| shown.tick < tick)
                    && let Some(row) = frame.row_of(shown.handle.slot, shown.handle.epoch)
                {
                    shown.show(world, &self.code, slot, shown.handle, tick, row)?;
                }
            }
        }
        Ok(())
    }

    /// Brings the entities that entered a block up to the `view`, and this client's own up to what
    /// has arrived.
    pub(crate) fn finish(&mut self, world: &mut World, view: Tick) -> Result<(), Malformed> {
        const NEWEST: Tick = Tick(u64::MAX);
        while let Some(id) = self.entered.pop() {
            self.catch_up(world, id, if world.owns(id) { NEWEST } else { view })?;
        }
        let mut own = std::mem::take(&mut self.entered);
        let peer = world.local_peer.filter(|_| !self.arrived.is_empty());
        own.extend(peer.into_iter().flat_map(|peer| world.all_owned_by(peer)));
        own.drain(..)
            .try_for_each(|id| self.catch_up(world, id, NEWEST))?;
        self.entered = own;
        for id in self.arrived.drain(..) {
            let block = self.blocks.entry(id);
            block.trim(frames_kept(&self.code.registry), view);
        }
        Ok(())
    }
}

fn origin(layout: &Layout, tick: Tick, row: RowRef<'_>) -> Option<(Tick, Row)> {
    (!layout.interpolated.is_empty()).then(|| (tick, row.to_row()))
}

impl Shown {
    /// Gives an entity that is about to despawn the server's values, in place of those drawn.
    fn show_final_values(
        &self,
        world: &mut World,
        code: &GameCode,
        slot: SlotIndex,
    ) -> Result<(), Malformed> {
        let layout = self.block.layout(&code.registry);
        let source = |field: usize| {
            let is_local = layout.fields[field].is_local() || layout.interpolated.contains(&field);
            is_local.then(|| layout.field(self.row.as_ref(), field))
        };
        let mut reader = RowReader::new(&source, layout.reading);
        (code.vtable(self.handle.block.kind)).apply(world, slot, &mut reader)
    }

    fn catch_up(
        &mut self,
        world: &mut World,
        code: &GameCode,
        slot: SlotIndex,
        block: &ReplicaBlock,
        until: Tick,
    ) -> Result<(), Malformed> {
        let (handle, since) = (self.handle, self.tick);
        let frames = block.history.frames().iter().rev();
        let frames = frames.take_while(|frame| frame.tick > since);
        let newest = (frames.filter(|frame| frame.tick <= until))
            .find_map(|frame| Some((frame.tick, frame.row_of(handle.slot, handle.epoch)?)));
        match newest.or_else(|| block.dropped_row(handle)) {
            Some((tick, row)) if since < tick && tick <= until => {
                self.show(world, code, slot, handle, tick, row)
            }
            _ => Ok(()),
        }
    }

    /// Writes the fields in which `row` differs from what the entity holds, and runs their hooks.
    #[inline]
    fn show(
        &mut self,
        world: &mut World,
        code: &GameCode,
        slot: SlotIndex,
        handle: RowHandle,
        tick: Tick,
        row: RowRef<'_>,
    ) -> Result<(), Malformed> {
        self.was_owned =
            (self.was_owned || self.handle.block.is_owners()) && !handle.block.is_owners();
        (self.handle, self.tick, self.latest) = (handle, tick, self.latest.max(tick));
        let is_same_view = self.block.is_owners() == handle.block.is_owners() && !self.was_owned;
        if is_same_view && self.row.as_ref() == row {
            return Ok(());
        }
        let layout = handle.block.layout(&code.registry);
        if !is_same_view || layout.has_local || tick < self.latest {
            return self.show_with_care(world, code, slot, row, is_same_view);
        }
        let old = self.row.as_ref();
        let changed = |field| layout.changed_field(old, row, field);
        let previous = |field| Some(layout.field(old, field));
        let mut reader = RowReader::new(&changed, layout.reading).with_previous(&previous);
        (code.vtable(handle.block.kind)).apply(world, slot, &mut reader)?;
        self.block = handle.block;
        self.row.set(row);
        Ok(())
    }

    /// The rest of [`show`](Self::show), for a row that is late, in another view or partly local.
    #[inline(never)]
    fn show_with_care(
        &mut self,
        world: &mut World,
        code: &GameCode,
        slot: SlotIndex,
        row: RowRef<'_>,
        is_same_view: bool,
    ) -> Result<(), Malformed> {
        let (handle, tick, was_owned) = (self.handle, self.tick, self.was_owned);
        let before = self.block.layout(&code.registry);
        let after = handle.block.layout(&code.registry);
        let old = self.row.as_ref();
        // A field that the client predicts or writes is left to it. When that starts or ends, or the
        // server overrules what it wrote, the field is set whatever its words were, with no hook.
        let left = if was_owned {
            code.registry.kind(handle.block.kind).view(true)
        } else {
            before
        };
        let is_local =
            |field: usize| left.fields[field].is_local() || after.fields[field].is_local();
        let is_overruled = |field: usize| {
            after.fields[field].is_written
                && before.jumps(old).overrules() != after.jumps(row).overrules()
        };
        let changed = |field| {
            let new = after.field(row, field);
            let is_due = if is_local(field) {
                !is_same_view || is_overruled(field)
            } else {
                !same_words(new, before.field(old, field))
            };
            is_due.then_some(new)
        };
        // A row from before the one shown must not take the entity back. A later one will come.
        let goes_back = |(index, field): (usize, &FieldLayout)| {
            field.default.is_none()
                && field.interval == 0
                && !is_local(index)
                && changed(index).is_some()
        };
        if tick < self.latest && after.fields.iter().enumerate().any(goes_back) {
            return Ok(());
        }
        let previous = |field| (!is_local(field)).then(|| before.field(old, field));
        let mut reader = RowReader::new(&changed, after.reading).with_previous(&previous);
        (code.vtable(handle.block.kind)).apply(world, slot, &mut reader)?;
        (self.block, self.was_owned) = (handle.block, false);
        self.row.set(row);
        Ok(())
    }
}
