//! One block on the server: records its frames, and when each row last changed.

use super::activity::Activity;
use crate::{
    clock::Tick,
    protocol::{AnyId, Blob, Place, Row, RowRef, Slots, TypeRegistry, each_slot, same_lanes},
    replication::{
        BlockHistory, BlockSnapshot,
        coding::handle::{BlockId, RowHandle, grown},
    },
    world::{RowPacker, World, check_value},
};

/// What every client's sending needs of a block's newest frame. Times are the numbers of sends.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Summary {
    pub(super) send: u64,
    pub(super) streamed: Slots,
    /// When a row last changed.
    pub(super) changed: u64,
}

/// The snapshot history of up to 64 entities of one type, with what sending needs to know of it.
#[derive(Clone, Debug, Default)]
pub(crate) struct Block {
    pub(crate) history: BlockHistory,
    pub(super) newest: Summary,
    pub(super) activity: Activity,
    /// Whether the [`Archive`](super::archive::Archive) is to shrink it once it is at rest.
    pub(super) is_awake: bool,
    /// For how many sends a filtered block has not been brought up to date, because the server is overloaded.
    pub(super) skipped: u64,
    /// Whether it is in a [`Backlog`](super::backlog::Backlog).
    pub(super) is_listed: bool,
    /// The last tick on which a row changed.
    pub(super) changed_on: Option<Tick>,
    /// By slot: the last send on which its row changed.
    pub(super) row_changes: Vec<u64>,
    /// For each slot and field, the first tick on which an `interval` lets it change again.
    next_change: Vec<Tick>,
    scratch: Row,
}

impl Block {
    pub(super) fn row(&self, handle: RowHandle) -> Option<RowRef<'_>> {
        self.history.newest()?.row_of(handle.slot, handle.epoch)
    }

    /// Records an entity's fields on the world's tick.
    ///
    /// A field that breaks a limit keeps its last value. If it has none, nothing is recorded.
    /// No field waits for its interval if the entity `is_urgent`, has teleported or names another
    /// entity now. Returns whether the change of a field is waiting.
    #[inline]
    pub(super) fn record(
        &mut self,
        world: &mut World,
        registry: &TypeRegistry,
        handle: RowHandle,
        packed: &RowPacker,
        is_urgent: bool,
    ) -> bool {
        if handle.block.layout(registry).is_plain && packed.is_clean() {
            let row = RowRef {
                words: packed.words(),
                blobs: &[],
            };
            self.write(registry, handle, row, world.tick);
            return false;
        }
        let is_waiting = self.assemble(world, registry, handle, packed, is_urgent);
        if is_waiting.is_some() {
            let row = std::mem::take(&mut self.scratch);
            self.write(registry, handle, row.as_ref(), world.tick);
            self.scratch = row;
        }
        is_waiting == Some(true)
    }

    /// The slots that hold a row.
    pub(super) fn filled(&self) -> Slots {
        self.history.newest().map_or(0, |frame| frame.filled)
    }

    /// Records the `rows` of a plain layout, whose slots are filled, from their `words` end to end.
    /// It leaves out those that are recorded in an active block alone.
    pub(super) fn write_plain(
        &mut self,
        registry: &TypeRegistry,
        id: BlockId,
        rows: Slots,
        words: &[u32],
        now: Tick,
    ) {
        let (lanes, own) = (
            id.layout(registry).lanes.len(),
            rows & !self.activity.absent(),
        );
        let Some(newest) = self.history.newest().filter(|_| lanes > 0 && own != 0) else {
            return;
        };
        let rows =
            || (each_slot(rows).zip(words.chunks_exact(lanes))).filter(|it| own >> it.0 & 1 == 1);
        let differs = |(slot, row)| Slots::from(!same_lanes(newest.lanes(slot), row)) << slot;
        let changed = rows().map(differs).fold(0, |set, bit| set | bit);
        if changed != 0 {
            let frame = self.change(registry, id, changed, now);
            rows().for_each(|(slot, row)| frame.set_lanes(slot, row));
        }
    }

    #[inline]
    pub(super) fn write(
        &mut self,
        registry: &TypeRegistry,
        handle: RowHandle,
        row: RowRef<'_>,
        now: Tick,
    ) {
        match self.row(handle) {
            Some(old) if old == row => {}
            Some(_) => {
                (self.change(registry, handle.block, handle.bit(), now)).set_row(handle.slot, row)
            }
            None => {
                *grown(&mut self.row_changes, handle.slot) = 0;
                let frame = self.frame(registry, handle.block, 0, now);
                frame.fill(handle.slot, handle.epoch);
                frame.set_row(handle.slot, row);
            }
        }
    }

    /// The frame of this tick, in which the caller is about to write these rows anew.
    #[inline]
    pub(super) fn change(
        &mut self,
        registry: &TypeRegistry,
        id: BlockId,
        rows: Slots,
        now: Tick,
    ) -> &mut BlockSnapshot {
        let send = now.0 / registry.send_interval;
        let last_send = Tick(now.since(Tick((1 + self.skipped) * registry.send_interval)));
        let has_woken = self.changed_on.replace(now) < Some(last_send);
        each_slot(rows).for_each(|slot| self.row_changes[slot] = send);
        self.newest = Summary {
            send,
            streamed: self.newest.streamed | rows,
            changed: send,
        };
        let frame = (self.history).record(id.layout(registry), now, rows);
        frame.changed |= rows;
        frame.streamed |= rows;
        if has_woken {
            frame.moving_since = last_send;
        }
        frame
    }

    /// The frame of this tick, in which the caller is about to fill a slot, or to empty those `gone`.
    pub(super) fn frame(
        &mut self,
        registry: &TypeRegistry,
        id: BlockId,
        gone: Slots,
        now: Tick,
    ) -> &mut BlockSnapshot {
        self.newest.send = now.0 / registry.send_interval;
        self.newest.streamed &= !gone;
        (self.history).record(id.layout(registry), now, 0)
    }

    /// The streamed rows that have changed after the send that `known` gives for their slot.
    pub(super) fn changed_after(&self, known: impl Fn(usize) -> u64) -> Slots {
        let is_stale = |&slot: &usize| self.row_changes[slot] > known(slot);
        (each_slot(self.newest.streamed).filter(is_stale)).fold(0, |set, slot| set | 1 << slot)
    }

    /// The last send on which a row changed, if it has since its spawn.
    pub(super) fn last_change(&self, slot: usize) -> Option<u64> {
        (self.newest.streamed >> slot & 1 == 1).then(|| self.row_changes[slot])
    }

    /// Whether a field with a change hook changed in these `rows` on this tick. Adds the entities that such fields
    /// now name to `named`.
    pub(super) fn has_fired_hooks(
        &self,
        registry: &TypeRegistry,
        (id, rows): (BlockId, Slots),
        now: Tick,
        named: &mut Vec<AnyId>,
    ) -> bool {
        let (layout, before) = (
            id.layout(registry),
            self.history.frames().iter().nth_back(1),
        );
        let Some((frame, before)) = self.changes_on(now).zip(before) else {
            return false;
        };
        let has_links = layout.watched.iter().any(|it| layout.links.contains(it));
        let mut has_fired = false;
        for slot in each_slot(frame.same_occupants(before, frame.changed & rows)) {
            for &field in &layout.watched {
                let changed = layout.changed_field(before.row(slot), frame.row(slot), field);
                let Some(mut words) = changed else { continue };
                if !has_links {
                    return true;
                }
                has_fired = true;
                registry.find_ids(&layout.fields[field].form, &mut words, named);
            }
        }
        has_fired
    }

    /// The frame of this tick, if a row changed on it.
    #[inline]
    pub(super) fn changes_on(&self, now: Tick) -> Option<&BlockSnapshot> {
        self.history
            .newest()
            .filter(|_| self.changed_on == Some(now))
    }

    /// Builds the row in `scratch`, field by field. Returns whether one is waiting.
    fn assemble(
        &mut self,
        world: &mut World,
        registry: &TypeRegistry,
        handle: RowHandle,
        packed: &RowPacker,
        is_urgent: bool,
    ) -> Option<bool> {
        let layout = handle.block.layout(registry);
        let newest = self.history.newest();
        let old = newest.and_then(|frame| frame.row_of(handle.slot, handle.epoch));
        match old {
            Some(old) => self.scratch.set(old),
            None => {
                let Row { words, blobs } = &mut self.scratch;
                words.resize(layout.lanes.len(), 0);
                blobs.resize(layout.blobs.len(), Blob::default());
            }
        }
        // A position means nothing beside the parent, or the count of teleports, of another moment.
        let has_changed = |&index: &usize| {
            let field = &layout.fields[index];
            let is_sent = field.interval == 0 && !matches!(field.place, Place::Withheld);
            old.is_some_and(|old| {
                is_sent && !field.is_same(layout.field(old, index), packed.words_of(index))
            })
        };
        let mut frame_of_reference = layout.links.iter().chain(&layout.teleports);
        let is_urgent =
            is_urgent || (!layout.slow.is_empty() && frame_of_reference.any(has_changed));
        let mut is_waiting = false;
        for (index, field) in layout.fields.iter().enumerate() {
            let mut words = packed.words_of(index);
            let is_same = |old| field.is_same(layout.field(old, index), words);
            let is_same = old.is_some_and(is_same);
            if matches!(field.place, Place::Withheld) || (is_same && packed.is_clean()) {
                continue;
            }
            // A value in lanes that packed cleanly cannot break a limit.
            let is_safe =
                matches!(field.place, Place::Lanes(_)) && packed.flags_of(index).is_none();
            let item = || format!("{}.{}", registry.kind(handle.block.kind).name, field.name);
            let (form, rules) = (&field.form, layout.reading.rules);
            if !is_safe && let Err(warning) = check_value(world, packed, index, form, rules, item) {
                world.warn_once(warning);
                if old.is_some() {
                    continue;
                }
                words = field.default.as_deref()?;
            }
            if is_same {
                continue;
            }
            if field.interval > 0 && !is_urgent {
                let position = handle.slot * layout.fields.len() + index;
                let next = grown(&mut self.next_change, position);
                if old.is_some() && world.tick < *next {
                    is_waiting = true;
                    continue;
                }
                *next = world.tick + if old.is_some() { field.interval } else { 0 };
            }
            self.scratch.put(&field.place, words);
        }
        Some(is_waiting)
    }

    /// Puts a `row`, or else zeros, in a slot as if its occupant had just spawned. No client is sent that.
    pub(super) fn refill(
        &mut self,
        registry: &TypeRegistry,
        handle: RowHandle,
        row: Option<RowRef<'_>>,
        now: Tick,
    ) {
        let frame = self.frame(registry, handle.block, handle.bit(), now);
        if frame.epoch(handle.slot).is_some() {
            frame.vacate(handle.slot);
        }
        frame.fill(handle.slot, handle.epoch);
        row.inspect(|&row| frame.set_row(handle.slot, row));
    }

    /// The first tick on which its interval lets one of a row's `fields` change again.
    pub(super) fn next_change(&mut self, slot: usize, fields: usize, field: usize) -> &mut Tick {
        grown(&mut self.next_change, slot * fields + field)
    }

    /// Frees the frames of a block at rest that neither a baseline nor a rewind can need.
    pub(super) fn shrink(&mut self) {
        match self.filled() {
            0 => *self = Self::default(),
            _ => self.history.shrink_to_newest_and(self.changed_on),
        }
    }

    pub(super) fn vacate(&mut self, registry: &TypeRegistry, handle: RowHandle, now: Tick) {
        if self.row(handle).is_some() {
            (self.frame(registry, handle.block, handle.bit(), now)).vacate(handle.slot);
        }
    }
}
