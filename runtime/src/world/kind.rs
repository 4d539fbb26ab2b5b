//! The bridge from the runtime, which knows entity types by number, to the types themselves.

use std::any::Any;

use super::{
    AnyId, Blender, Entity, Methods, PeerId, RowPacker, RowReader, SlotIndex, World,
    methods::{Arguments, Cause},
    table::Table,
};
use crate::wire::{Malformed, Unpacker};

/// What the runtime can do with an entity without knowing its type.
pub(super) trait Behaviour: Send + Sync {
    fn new_table(&self) -> Table;

    /// Spawns the type's default value, if it has one.
    fn spawn_default(&self, world: &mut World) -> Option<AnyId>;

    fn vacate(&self, table: &mut Table, slot: SlotIndex);

    fn pack(
        &self,
        table: &Table,
        slot: SlotIndex,
        is_exact: bool,
        teleports: Option<u32>,
        row: &mut RowPacker,
    );

    fn blend(
        &self,
        table: &mut Table,
        slot: SlotIndex,
        row: &mut Blender<'_>,
    ) -> Result<(), Malformed>;

    fn run_steps(&self, world: &mut World, slot: SlotIndex, input: &dyn Any);

    fn build(
        &self,
        table: &mut Table,
        id: AnyId,
        owner: Option<PeerId>,
        row: &mut RowReader<'_>,
    ) -> Result<SlotIndex, Malformed>;

    fn apply(
        &self,
        world: &mut World,
        slot: SlotIndex,
        row: &mut RowReader<'_>,
    ) -> Result<(), Malformed>;

    fn run_hooks(&self, world: &mut World, slot: SlotIndex, cause: Cause, peer: Option<PeerId>);

    /// Runs the hooks of every entity that exists when it is called.
    fn run_hooks_of_all(&self, world: &mut World, cause: Cause, peer: Option<PeerId>);

    fn run_rpc(
        &self,
        world: &mut World,
        slot: SlotIndex,
        rpc: usize,
        sender: Option<PeerId>,
        arguments: Unpacker<'_>,
    ) -> Result<(), Malformed>;
}

pub(super) struct Typed<T> {
    pub(super) methods: Methods<T>,
    pub(super) constructor: Option<fn() -> T>,
}

impl<T: Entity> Behaviour for Typed<T> {
    fn new_table(&self) -> Table {
        Table::new::<T>(T::KIND)
    }

    fn spawn_default(&self, world: &mut World) -> Option<AnyId> {
        Some(world.spawn(self.constructor?(), None).into())
    }

    fn vacate(&self, table: &mut Table, slot: SlotIndex) {
        table.vacate::<T>(slot);
    }

    fn pack(
        &self,
        table: &Table,
        slot: SlotIndex,
        is_exact: bool,
        teleports: Option<u32>,
        row: &mut RowPacker,
    ) {
        let entity = table.values::<T>()[slot].as_ref();
        row.pack_entity(entity.expect("no handler is running"), is_exact, teleports);
    }

    fn blend(
        &self,
        table: &mut Table,
        slot: SlotIndex,
        row: &mut Blender<'_>,
    ) -> Result<(), Malformed> {
        table.values_mut::<T>()[slot]
            .as_mut()
            .map_or(Ok(()), |entity| entity.blend(row))
    }

    fn run_steps(&self, world: &mut World, slot: SlotIndex, input: &dyn Any) {
        world.enter(slot, None, |entity, cx| {
            self.methods
                .steps
                .iter()
                .for_each(|step| step(entity, cx, input));
        });
    }

    fn build(
        &self,
        table: &mut Table,
        id: AnyId,
        owner: Option<PeerId>,
        row: &mut RowReader<'_>,
    ) -> Result<SlotIndex, Malformed> {
        Ok(table.insert(T::build(row)?, Some(id), owner))
    }

    fn apply(
        &self,
        world: &mut World,
        slot: SlotIndex,
        row: &mut RowReader<'_>,
    ) -> Result<(), Malformed> {
        let applied = world.enter_unguarded(slot, None, |entity: &mut T, cx| {
            entity.apply(row, &mut cx.as_client())
        });
        applied.unwrap_or(Ok(()))
    }

    fn run_hooks(&self, world: &mut World, slot: SlotIndex, cause: Cause, peer: Option<PeerId>) {
        let on_server = world.is_server();
        let hooks = self.methods.hooks.iter();
        let mut hooks = hooks
            .filter(|hook| hook.answers(cause, on_server))
            .peekable();
        if hooks.peek().is_some() {
            world.enter(slot, None, |entity, cx| {
                hooks.for_each(|hook| hook.run(entity, cx, peer));
            });
        }
    }

    fn run_hooks_of_all(&self, world: &mut World, cause: Cause, peer: Option<PeerId>) {
        let on_server = world.is_server();
        if !(self.methods.hooks.iter()).any(|hook| hook.answers(cause, on_server)) {
            return;
        }
        let mut slots = std::mem::take(&mut world.spare_slots);
        slots.clear();
        slots.extend(world.table(T::KIND).live().map(|(slot, _)| slot));
        // No slot is filled again before the next capture, so a live one holds the same entity.
        for &slot in &slots {
            if world.table(T::KIND).slots[slot].is_visible() {
                self.run_hooks(world, slot, cause, peer);
            }
        }
        world.spare_slots = slots;
    }

    fn run_rpc(
        &self,
        world: &mut World,
        slot: SlotIndex,
        rpc: usize,
        sender: Option<PeerId>,
        arguments: Unpacker<'_>,
    ) -> Result<(), Malformed> {
        let ran = world.enter(slot, sender, |entity, cx| {
            self.methods.rpcs[rpc].run(entity, cx, &mut Arguments(arguments))
        });
        ran.unwrap_or(Ok(()))
    }
}
