//! The server's values that one of a client's entities holds, and how a new row is written to it.

use crate::{
    clock::Tick,
    protocol::{FieldLayout, Layout, Place, Row, RowRef, same_words},
    replication::{Overruled, coding::handle::RowHandle},
    wire::Malformed,
    world::{GameCode, Outgoing, RowReader, SlotIndex, World},
};

/// Changes that have been written to an entity, and whose hooks have yet to run.
#[derive(Debug)]
pub(super) struct Unannounced {
    /// The row that the hooks last saw.
    row: Row,
    /// The tick of the first change.
    pub(super) since: Tick,
    /// How many events must have run.
    pub(super) events: u64,
}

/// The row that an entity is showing.
#[derive(Debug)]
pub(super) struct Shown {
    /// Where its rows come from, and the tick of the last one that did.
    pub(super) handle: RowHandle,
    pub(super) tick: Tick,
    /// The row is in this view, and was the server's on the tick `latest`. These differ from the above
    /// only if state has overtaken a change of owner by more than that can wait.
    pub(super) is_owners: bool,
    pub(super) latest: Tick,
    pub(super) row: Row,
    /// Whether the entity may hold other values than that row's, so that the next is written whole.
    pub(super) is_overwritten: bool,
    /// The tick of the row that a change or authority hook last saw.
    pub(super) announced: Tick,
    /// A row from before those in its block's frames, if it is interpolated.
    pub(super) origin: Option<(Tick, Row)>,
    /// Whether it became this client's own in this update, so that nothing predicts it yet.
    pub(super) is_unpredicted: bool,
    pub(super) unannounced: Option<Box<Unannounced>>,
}

impl Shown {
    pub(super) fn set_origin(&mut self, layout: &Layout, tick: Tick, row: RowRef<'_>) {
        self.origin = (!layout.interpolated.is_empty()).then(|| (tick, row.to_row()));
    }

    /// Writes the fields in which a row differs from what the entity holds. Their hooks are to run
    /// once so many `events` have. Returns whether they are the first that wait.
    #[inline]
    pub(super) fn show(
        &mut self,
        world: &mut World,
        code: &GameCode,
        slot: SlotIndex,
        (handle, tick, row): (RowHandle, Tick, RowRef<'_>),
        events: u64,
    ) -> Result<bool, Malformed> {
        (self.handle, self.tick) = (handle, tick);
        if tick < self.latest && self.would_go_back(code, (handle, tick, row)) {
            self.is_overwritten |= handle.block.is_owners();
            return Ok(false);
        }
        self.latest = self.latest.max(tick);
        if self.is_owners != handle.block.is_owners() || self.is_overwritten {
            return self.change_view(world, code, slot, row, events);
        }
        let (layout, old) = (handle.block.layout(&code.registry), self.row.as_ref());
        if old == row {
            return Ok(false);
        }
        if layout.has_local {
            self.show_beside_local(world, code, slot, row)?;
        } else {
            let changed = |field| layout.changed_field(old, row, field);
            write(
                world,
                code,
                (handle, slot),
                RowReader::new(&changed, layout.reading),
            )?;
        }
        let is_first = !layout.watched.is_empty() && self.note_changes(layout, row, events);
        self.row.set(row);
        Ok(is_first)
    }

    /// A field that the client predicts or writes is left to it, unless the server overrules that.
    #[inline(never)]
    fn show_beside_local(
        &self,
        world: &mut World,
        code: &GameCode,
        slot: SlotIndex,
        row: RowRef<'_>,
    ) -> Result<(), Malformed> {
        let (layout, old) = (self.layout(code), self.row.as_ref());
        let is_overruled = layout.jumps(old).overrules() != layout.jumps(row).overrules();
        if is_overruled && !layout.written.is_empty() {
            void_writes(world, self.handle, slot);
        }
        let changed = |index: usize| match &layout.fields[index] {
            field if field.is_written => is_overruled.then(|| layout.field(row, index)),
            field if field.is_predicted && !self.is_unpredicted => None,
            _ => layout.changed_field(old, row, index),
        };
        let reader = RowReader::new(&changed, layout.reading);
        write(world, code, (self.handle, slot), reader)
    }

    /// Keeps the old row for the hooks that a new one will run. Returns whether none was waiting.
    #[inline(never)]
    fn note_changes(&mut self, layout: &Layout, row: RowRef<'_>, events: u64) -> bool {
        let (old, is_first) = (self.row.as_ref(), self.unannounced.is_none());
        // Hooks that wait will see this row too, whichever of its fields have changed.
        if is_first && !layout.any_changed(&layout.watched, old, row) {
            return false;
        }
        let changes = self.unannounced.get_or_insert_with(|| {
            Box::new(Unannounced {
                row: old.to_row(),
                since: self.tick,
                events,
            })
        });
        changes.events = changes.events.max(events);
        is_first
    }

    /// Whether a row is from before the one shown, and differs from it in a field that both views have alike.
    #[cold]
    pub(super) fn would_go_back(
        &self,
        code: &GameCode,
        (handle, tick, row): (RowHandle, Tick, RowRef<'_>),
    ) -> bool {
        let (before, after) = (self.layout(code), handle.block.layout(&code.registry));
        let goes_back = |(index, field): (usize, &FieldLayout)| {
            (field.default.is_none() || !(self.is_owners || handle.block.is_owners()))
                && field.interval == 0
                && !(field.is_local() || before.fields[index].is_local())
                && !same_words(
                    after.field(row, index),
                    before.field(self.row.as_ref(), index),
                )
        };
        tick < self.latest && after.fields.iter().enumerate().any(goes_back)
    }

    /// Runs the change hooks that wait.
    pub(super) fn announce(
        &mut self,
        world: &mut World,
        code: &GameCode,
        slot: SlotIndex,
    ) -> Result<(), Malformed> {
        let Some(changes) = self.unannounced.take() else {
            return Ok(());
        };
        self.announced = self.latest;
        let (layout, old) = (self.layout(code), changes.row.as_ref());
        let changed = |field: usize| {
            let is_due = layout.watched.contains(&field) && !layout.fields[field].is_local();
            (layout.changed_field(old, self.row.as_ref(), field)).filter(|_| is_due)
        };
        let previous = |field| Some(layout.field(old, field));
        let reader = RowReader::new(&changed, layout.reading).with_previous(&previous);
        write(world, code, (self.handle, slot), reader)
    }

    /// Writes every field from a row in the other view. The hooks run at once, unless there are `events`
    /// to wait for, which it returns. A field that the client predicts or writes in either view has none.
    #[cold]
    fn change_view(
        &mut self,
        world: &mut World,
        code: &GameCode,
        slot: SlotIndex,
        row: RowRef<'_>,
        events: u64,
    ) -> Result<bool, Malformed> {
        void_writes(world, self.handle, slot);
        let (before, changes) = (self.layout(code), self.unannounced.take());
        let after = self.handle.block.layout(&code.registry);
        let seen = changes.as_ref().map_or(&self.row, |it| &it.row).as_ref();
        let previous = |field: usize| {
            let is_local = before.fields[field].is_local() || after.fields[field].is_local();
            let old = before.field(seen, field);
            (!is_local && !same_words(old, after.field(row, field))).then_some(old)
        };
        let source = |field| Some(after.field(row, field));
        // The new row has no place in which to keep the old value of a field that it lacks.
        let waits =
            |field: usize| events > 0 && !matches!(after.fields[field].place, Place::Withheld);
        let must_wait = after
            .watched
            .iter()
            .any(|&it| waits(it) && previous(it).is_some());
        if must_wait {
            let mut old = row.to_row();
            for (field, words) in after
                .watched
                .iter()
                .filter_map(|&it| Some((it, previous(it)?)))
            {
                old.put(&after.fields[field].place, words);
            }
            let (since, events) = changes
                .as_ref()
                .map_or((self.tick, events), |it| (it.since, it.events.max(events)));
            self.unannounced = Some(Box::new(Unannounced {
                row: old,
                since,
                events,
            }));
        }
        let due = |field| previous(field).filter(|_| !waits(field));
        let reader = RowReader::new(&source, after.reading).with_previous(&due);
        write(world, code, (self.handle, slot), reader)?;
        self.row.set(row);
        (self.is_owners, self.is_overwritten) = (self.handle.block.is_owners(), false);
        (self.is_unpredicted, self.announced) = (true, self.tick);
        Ok(must_wait)
    }

    /// Writes the fields that the client does not set for itself from a `row` of either view, but for
    /// those that the row lacks. The entity's own row stays as it is, and so do its hooks.
    pub(super) fn preview(
        &mut self,
        world: &mut World,
        code: &GameCode,
        slot: SlotIndex,
        (handle, row): (RowHandle, RowRef<'_>),
    ) -> Result<(), Malformed> {
        self.announce(world, code, slot)?;
        self.is_overwritten = true;
        let (own, layout) = (self.layout(code), handle.block.layout(&code.registry));
        let source = |field: usize| {
            let is_kept = own.fields[field].is_local()
                || matches!(layout.fields[field].place, Place::Withheld);
            (!is_kept).then(|| layout.field(row, field))
        };
        write(
            world,
            code,
            (handle, slot),
            RowReader::new(&source, layout.reading),
        )
    }

    /// Gives the entity the server's values, in place of those drawn, predicted or written.
    pub(super) fn show_servers_values(
        &self,
        world: &mut World,
        code: &GameCode,
        slot: SlotIndex,
    ) -> Result<(), Malformed> {
        let layout = self.layout(code);
        self.rewrite(world, code, slot, |field| {
            layout.fields[field].is_local() || layout.interpolated.contains(&field)
        })
    }

    /// For an owner who is about to lose the entity. What it set outside the owner's view went nowhere.
    pub(super) fn undo_unsent_writes(
        &self,
        world: &mut World,
        code: &GameCode,
        slot: SlotIndex,
    ) -> Result<(), Malformed> {
        let owners = code.registry.kind(self.handle.block.kind).view(true);
        self.rewrite(world, code, slot, |field| {
            !self.is_owners && owners.fields[field].is_local()
        })
    }

    /// Writes the fields that it `includes` from the entity's row again.
    pub(super) fn rewrite(
        &self,
        world: &mut World,
        code: &GameCode,
        slot: SlotIndex,
        includes: impl Fn(usize) -> bool,
    ) -> Result<(), Malformed> {
        let layout = self.layout(code);
        let source = |field| includes(field).then(|| layout.field(self.row.as_ref(), field));
        write(
            world,
            code,
            (self.handle, slot),
            RowReader::new(&source, layout.reading),
        )
    }

    pub(super) fn layout<'a>(&self, code: &'a GameCode) -> &'a Layout {
        (code.registry.kind(self.handle.block.kind)).view(self.is_owners)
    }

    /// Whether its row is in the owner's view, and the next will be.
    pub(super) fn is_owned(&self) -> bool {
        self.is_owners && self.handle.block.is_owners()
    }
}

#[cold]
fn void_writes(world: &mut World, handle: RowHandle, slot: SlotIndex) {
    let id = world.table(handle.block.kind).slots[slot].id;
    world.outbox.push(Outgoing::other(Overruled(id)));
}

#[inline]
pub(super) fn write(
    world: &mut World,
    code: &GameCode,
    (handle, slot): (RowHandle, SlotIndex),
    mut reader: RowReader<'_>,
) -> Result<(), Malformed> {
    (code.vtable(handle.block.kind)).apply(world, slot, &mut reader)
}
