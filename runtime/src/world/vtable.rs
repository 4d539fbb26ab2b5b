//! The bridge from the runtime, which knows entity types by number, to the types themselves.

use std::any::Any;

use glam::{Quat, Vec3};

use super::{
    Blender, Concealment, Cx, Fields, Hook, Methods, RowPacker, RowReader, SlotIndex, Table, World,
    guard::guarded,
    methods::{Arguments, Describe},
    parts::Accessor,
};
use crate::{
    protocol::{AnyId, PeerId, SLOTS, Slots, each_slot},
    wire::Malformed,
};

/// The `visible_if` of one entity's struct, with the entity.
pub(crate) type Condition = Box<dyn Fn(&World, PeerId) -> bool + Send + Sync>;

/// A handler that does not know the type of its entity.
pub(super) type Visitor<'a> = dyn FnMut(&mut dyn Any, &mut Cx<'_, ()>) + 'a;

/// What the runtime can do with an entity without knowing its type.
pub(crate) trait EntityVTable: Send + Sync {
    fn new_table(&self) -> Table;
    #[cfg(feature = "physics")]
    fn attachments(&self) -> &[super::Erased];

    /// Spawns the type's default value, if it has one.
    fn spawn_default(&self, world: &mut World, owner: Option<PeerId>) -> Option<AnyId>;

    /// An entity, or its part of this number. `None` while one of its handlers is running.
    fn value<'a>(&self, table: &'a Table, slot: SlotIndex, part: u16) -> Option<&'a dyn Any>;

    /// Runs a handler on that value, unless it is busy.
    fn visit(
        &self,
        world: &mut World,
        at: (SlotIndex, u16),
        sender: Option<PeerId>,
        handler: &mut Visitor<'_>,
    );

    fn vacate(&self, table: &mut Table, slot: SlotIndex);

    fn pack(
        &self,
        table: &Table,
        slot: SlotIndex,
        is_exact: bool,
        teleports: Option<u32>,
        row: &mut RowPacker,
    );

    /// Whether one of the entity's handlers is running, so that it cannot be packed.
    fn is_busy(&self, table: &Table, slot: SlotIndex) -> bool;

    /// Packs for its owner an entity that is made from `row` and then blended.
    fn pack_blended(
        &self,
        row: &mut RowReader<'_>,
        blender: &mut Blender<'_>,
        teleports: Option<u32>,
        out: &mut RowPacker,
    ) -> Result<(), Malformed>;

    /// Packs some of a block's entities for observers, end to end. Returns whether all were there.
    fn pack_block(
        &self,
        table: &Table,
        block: usize,
        slots: Slots,
        has_teleports: bool,
        rows: &mut RowPacker,
    ) -> bool;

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

    fn run_hooks(&self, world: &mut World, slot: SlotIndex, hook: Hook, payload: &dyn Any);

    fn has_hook(&self, hook: Hook, on_server: bool) -> bool;

    /// `None` while one of its handlers is running.
    fn position(&self, table: &Table, slot: SlotIndex) -> Option<Vec3>;

    /// The same with its rotation, whether or not it has fields for them.
    fn pose(&self, table: &Table, slot: SlotIndex) -> Option<(Vec3, Quat)>;

    fn set_pose(&self, table: &mut Table, slot: SlotIndex, position: Vec3, rotation: Option<Quat>);

    fn is_visible_to(&self, world: &World, slot: SlotIndex, peer: PeerId) -> bool;

    /// Takes a despawned entity out of its table, to go on asking its struct's `visible_if`.
    fn take_condition(&self, table: &mut Table, slot: SlotIndex) -> Option<Condition>;

    fn conceal(&self, world: &World, slot: SlotIndex, peer: PeerId) -> Concealment;

    fn accept(
        &self,
        world: &mut World,
        slot: SlotIndex,
        row: &mut RowReader<'_>,
    ) -> Result<bool, Malformed>;

    /// Runs the hooks of every entity that exists when it is called.
    fn run_hooks_of_all(&self, world: &mut World, hook: Hook, payload: &dyn Any);

    fn run_rpc(
        &self,
        world: &mut World,
        slot: SlotIndex,
        rpc: usize,
        sender: Option<PeerId>,
        arguments: &mut Arguments<'_>,
    ) -> Result<(), Malformed>;

    fn arguments_of(&self, rpc: usize) -> Describe;
}

/// The vtable of `T`.
pub(super) struct Typed<T> {
    pub(super) kind: u16,
    /// Whether its owner is sent any field without its codec.
    pub(super) is_predicted: bool,
    pub(super) parts: Vec<Accessor<T>>,
    pub(super) methods: Methods<T>,
    pub(super) constructor: Option<fn() -> T>,
}

impl<T: Fields> EntityVTable for Typed<T> {
    fn new_table(&self) -> Table {
        Table::new::<T>(self.kind)
    }

    #[cfg(feature = "physics")]
    fn attachments(&self) -> &[super::Erased] {
        &self.methods.attachments
    }

    fn spawn_default(&self, world: &mut World, owner: Option<PeerId>) -> Option<AnyId> {
        Some(world.spawn_as(self.kind, self.constructor?(), owner))
    }

    fn value<'a>(&self, table: &'a Table, slot: SlotIndex, part: u16) -> Option<&'a dyn Any> {
        let entity = table.values::<T>()[slot].as_ref()?;
        match usize::from(part).checked_sub(1) {
            None => Some(entity),
            Some(index) => Some((self.parts.get(index)?.get)(entity)),
        }
    }

    fn visit(
        &self,
        world: &mut World,
        (slot, part): (SlotIndex, u16),
        sender: Option<PeerId>,
        handler: &mut Visitor<'_>,
    ) {
        world.enter((self.kind, slot), sender, |entity: &mut T, cx| {
            let value: &mut dyn Any = match usize::from(part).checked_sub(1) {
                None => entity,
                Some(index) => (self.parts[index].get_mut)(entity),
            };
            handler(value, &mut cx.at_part(part, &()));
        });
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
        row.pack_entity(
            entity.expect("no handler is running"),
            is_exact && self.is_predicted,
            teleports,
        );
    }

    fn is_busy(&self, table: &Table, slot: SlotIndex) -> bool {
        table.values::<T>()[slot].is_none()
    }

    fn pack_blended(
        &self,
        row: &mut RowReader<'_>,
        blender: &mut Blender<'_>,
        teleports: Option<u32>,
        out: &mut RowPacker,
    ) -> Result<(), Malformed> {
        let mut entity = T::build(row)?;
        entity.blend(blender)?;
        out.pack_entity(&entity, self.is_predicted, teleports);
        Ok(())
    }

    fn pack_block(
        &self,
        table: &Table,
        block: usize,
        slots: Slots,
        has_teleports: bool,
        rows: &mut RowPacker,
    ) -> bool {
        let values = table.values::<T>();
        rows.clear();
        for slot in each_slot(slots).map(|slot| block * SLOTS + slot) {
            let Some(entity) = &values[slot] else {
                return false;
            };
            let teleports = has_teleports.then(|| table.slots[slot].teleports);
            rows.add_entity(entity, false, teleports);
        }
        true
    }

    fn blend(
        &self,
        table: &mut Table,
        slot: SlotIndex,
        row: &mut Blender<'_>,
    ) -> Result<(), Malformed> {
        let entity = table.values_mut::<T>()[slot].as_mut();
        entity.map_or(Ok(()), |entity| entity.blend(row))
    }

    fn run_steps(&self, world: &mut World, slot: SlotIndex, input: &dyn Any) {
        let owner = world.table(self.kind).slots[slot].owner;
        // What a step defers is its owner's doing too. A client's panic would cost only itself.
        world.on_behalf_of(owner.filter(|_| world.is_server()), |world| {
            run_contained(world, (self.kind, slot), None, |entity, cx| {
                (self.methods.steps.iter()).for_each(|step| step(entity, cx, input));
            })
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
        let apply = |world: &mut World| {
            // With no hook to run, it need not leave its table.
            if !row.has_previous() && world.handlers.entered.is_none() {
                let table = world.table_mut(self.kind);
                table.touch(slot);
                table.note_change(slot);
                return table.values_mut::<T>()[slot]
                    .as_mut()
                    .map(|it| it.apply(row));
            }
            world.enter_unguarded((self.kind, slot), None, |entity: &mut T, cx| {
                entity.apply(row)?;
                if !row.restart_for_hooks(&cx.world.registry, self.kind) {
                    return Ok(());
                }
                guarded(entity, cx, |entity, cx| {
                    entity.__tickwire_announce(row, &mut cx.as_client())
                })
            })
        };
        let applied = world.contain(|| T::NAME.to_owned(), apply);
        applied.flatten().unwrap_or(Ok(()))
    }

    fn run_hooks(&self, world: &mut World, slot: SlotIndex, hook: Hook, payload: &dyn Any) {
        let on_server = world.is_server();
        let hooks = self.methods.hooks.iter();
        let mut hooks = hooks.filter(|it| it.answers(hook, on_server)).peekable();
        if hooks.peek().is_some() {
            run_contained(world, (self.kind, slot), None, |entity, cx| {
                hooks.for_each(|entry| (entry.body)(entity, cx, payload));
            });
        }
    }

    fn has_hook(&self, hook: Hook, on_server: bool) -> bool {
        (self.methods.hooks.iter()).any(|entry| entry.answers(hook, on_server))
    }

    fn position(&self, table: &Table, slot: SlotIndex) -> Option<Vec3> {
        let entity = table.values::<T>()[slot].as_ref();
        entity.filter(|_| T::HAS_POSITION).map(T::position)
    }

    fn pose(&self, table: &Table, slot: SlotIndex) -> Option<(Vec3, Quat)> {
        table.values::<T>()[slot].as_ref().map(T::pose)
    }

    fn set_pose(&self, table: &mut Table, slot: SlotIndex, position: Vec3, rotation: Option<Quat>) {
        if let Some(entity) = &mut table.values_mut::<T>()[slot] {
            entity.set_position(position);
            rotation.into_iter().for_each(|it| entity.set_rotation(it));
        }
    }

    fn is_visible_to(&self, world: &World, slot: SlotIndex, peer: PeerId) -> bool {
        let entity = world.table(self.kind).values::<T>()[slot].as_ref();
        entity.is_some_and(|entity| is_visible(entity, world, peer))
    }

    fn take_condition(&self, table: &mut Table, slot: SlotIndex) -> Option<Condition> {
        let entity = table.values_mut::<T>()[slot].take()?;
        Some(Box::new(move |world, peer| {
            is_visible(&entity, world, peer)
        }))
    }

    fn conceal(&self, world: &World, slot: SlotIndex, peer: PeerId) -> Concealment {
        let mut fields = Concealment::default();
        if let Some(entity) = &world.table(self.kind).values::<T>()[slot] {
            let ask = || entity.__tickwire_conceal(world, peer, &mut fields);
            if world.panics.queries.contain(T::NAME, ask).is_none() {
                fields.hide_rest(world.registry.kind(self.kind).view(false).conditional.len());
            }
        }
        fields
    }

    fn accept(
        &self,
        world: &mut World,
        slot: SlotIndex,
        row: &mut RowReader<'_>,
    ) -> Result<bool, Malformed> {
        let owner = world.table(self.kind).slots[slot].owner;
        let accepted = run_contained(world, (self.kind, slot), owner, |entity: &mut T, cx| {
            if entity.__tickwire_refuses(row, &mut cx.as_server())? {
                return Ok(false);
            }
            entity.apply(row.restart()).map(|()| true)
        });
        accepted.unwrap_or(Ok(false))
    }

    fn run_hooks_of_all(&self, world: &mut World, hook: Hook, payload: &dyn Any) {
        if !self.has_hook(hook, world.is_server()) {
            return;
        }
        let mut slots = std::mem::take(&mut world.spare_slots);
        slots.clear();
        slots.extend(world.table(self.kind).live().map(|(slot, _)| slot));
        // No slot is filled again before the next capture, so a live one holds the same entity.
        for &slot in &slots {
            let entry = &world.table(self.kind).slots[slot];
            let run = |world: &mut World| self.run_hooks(world, slot, hook, payload);
            match entry.is_visible() {
                true if hook == Hook::Tick && world.is_server() => world.watch_tick(entry.id, run),
                true => run(world),
                false => {}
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
        arguments: &mut Arguments<'_>,
    ) -> Result<(), Malformed> {
        let ran = world.enter((self.kind, slot), sender, |entity, cx| {
            (self.methods.rpcs[rpc].body)(entity, cx, arguments)
        });
        ran.unwrap_or(Ok(()))
    }

    fn arguments_of(&self, rpc: usize) -> Describe {
        self.methods.rpcs[rpc].describe
    }
}

/// A `visible_if` that panics hides its entity.
fn is_visible<T: Fields>(entity: &T, world: &World, peer: PeerId) -> bool {
    let ask = || entity.__tickwire_is_visible(world, peer);
    world.panics.queries.contain(T::NAME, ask) == Some(true)
}

/// Runs a handler on an entity. Returns `None` if it was busy, or a panic was contained.
#[inline]
fn run_contained<T: Fields, R>(
    world: &mut World,
    at: (u16, SlotIndex),
    sender: Option<PeerId>,
    handler: impl FnOnce(&mut T, &mut Cx<'_, T>) -> R,
) -> Option<R> {
    let run = |world: &mut World| world.enter(at, sender, handler);
    world.contain(|| T::NAME.to_owned(), run).flatten()
}
