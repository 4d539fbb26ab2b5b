//! Brings an entity into a client's world: a new one, one that it predicted, or one that was frozen.

use super::{Replica, Shown};
use crate::{
    clock::Tick,
    protocol::{AnyId, MAX_ENTITIES, RowRef},
    replication::{
        EntityEvent, ReplicaEvent,
        coding::{
            change::{Spawn, Step},
            handle::{RowHandle, grown},
        },
    },
    wire::Malformed,
    world::{RowPacker, RowReader, SlotIndex, World},
};

impl Replica {
    /// Gives the client's predicted spawns their ids as soon as the server's arrive, since the state
    /// that prediction is checked against may name them.
    pub(crate) fn confirm_spawns(&mut self, world: &mut World, tick: Tick, root: &EntityEvent) {
        for &EntityEvent { id, step, .. } in [root].into_iter().chain(&root.rig) {
            if let Step::Spawn(Spawn { key: Some(key), .. }) = step
                && world.find(id).is_none()
            {
                world.notify(ReplicaEvent::Spawning(key, id, tick));
                self.confirmed.extend(world.find(id).map(|_| id));
            }
        }
    }

    /// Builds an entity and the rest of its rig, and then runs their hooks.
    pub(super) fn show_spawn(
        &mut self,
        world: &mut World,
        tick: Tick,
        mut root: EntityEvent,
    ) -> Result<(), Malformed> {
        let rig = std::mem::take(&mut root.rig);
        let start = self.entered.len();
        let (first, mut others) = (self.enter(world, tick, root)?, Vec::new());
        for member in rig {
            others.extend(self.enter(world, tick, member)?);
        }
        for id in first.into_iter().chain(others) {
            world.announce(id);
        }
        world.settle();
        (start..self.entered.len())
            .try_for_each(|index| self.catch_up(world, self.entered[index], tick))
    }

    /// Returns the entity if it is new here.
    fn enter(
        &mut self,
        world: &mut World,
        tick: Tick,
        change: EntityEvent,
    ) -> Result<Option<AnyId>, Malformed> {
        let (id, Step::Spawn(spawn), Some((handle, row))) = (change.id, change.step, change.state)
        else {
            return Err(Malformed("a spawn has no state"));
        };
        if world.table(id.kind).slots.len() > MAX_ENTITIES {
            return Err(Malformed("there are too many entities"));
        }
        let layout = handle.block.layout(&self.code.registry);
        let (existing, predicted) = match self.confirmed.remove(&id) {
            true => (None, world.find(id)),
            false => (world.find(id), None),
        };
        let source = |field: usize| {
            let is_kept = predicted.is_some() && layout.fields[field].is_predicted;
            (!is_kept).then(|| layout.field(row.as_ref(), field))
        };
        let mut reader = RowReader::new(&source, layout.reading);
        let slot = match (existing, predicted) {
            (Some(slot), _) if world.is_frozen(id) => {
                world.thaw(id);
                world.set_owner(id, spawn.owner);
                self.update_frozen(world, slot, handle, row.as_ref())?;
                slot
            }
            (Some(_), _) => return Err(Malformed("an entity spawned twice")),
            (None, Some(slot)) => {
                self.code.vtable(id.kind).apply(world, slot, &mut reader)?;
                slot
            }
            (None, None) => world.build(id, spawn.owner, &mut reader)?,
        };
        if predicted.is_none() {
            world.table_mut(id.kind).slots[slot].teleports = layout.jumps(row.as_ref()).0;
        }
        // A parent whose despawn is only predicted may yet come back.
        if let Some(parent) = spawn.parent.filter(|&it| world.find(it).is_some()) {
            world.attach(parent, id);
        }
        *grown(&mut self.shown[usize::from(id.kind)], slot) = Some(Shown {
            handle,
            tick,
            is_owners: handle.block.is_owners(),
            latest: tick,
            is_overwritten: false,
            announced: tick,
            origin: (!layout.interpolated.is_empty()).then(|| (tick, row.clone())),
            row,
            is_unpredicted: predicted.is_none(),
            unannounced: None,
        });
        self.blocks.entry(handle.block).occupy(handle, slot);
        self.stir(handle.block);
        self.entered.push(id);
        Ok((existing.is_none() && predicted.is_none()).then_some(id))
    }

    /// Writes the fields in which `row` differs from what the entity holds, and runs their hooks.
    fn update_frozen(
        &self,
        world: &mut World,
        slot: SlotIndex,
        handle: RowHandle,
        row: RowRef<'_>,
    ) -> Result<(), Malformed> {
        let (kind, layout) = (handle.block.kind, handle.block.layout(&self.code.registry));
        let mut old = RowPacker::new(layout.reading.rules.limits);
        world.pack(kind, slot, handle.block.is_owners(), &mut old);
        let previous = |field: usize| {
            let is_same =
                || layout.fields[field].is_same(old.words_of(field), layout.field(row, field));
            (!old.is_refused() && !is_same()).then(|| old.words_of(field))
        };
        let source = |field| Some(layout.field(row, field));
        let mut reader = RowReader::new(&source, layout.reading).with_previous(&previous);
        self.code.vtable(kind).apply(world, slot, &mut reader)
    }
}
