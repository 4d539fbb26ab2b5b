//! An owner's fields as they were earlier: when it pressed a button, or before it resumed.

use std::collections::BTreeMap;

use super::WriteSender;
use crate::{
    protocol::AnyId,
    replication::Replica,
    wire::Malformed,
    world::{RowPacker, RowReader, World},
};

/// Writes that can be undone for a moment: each entity as it is now, and the fields that were written.
pub(crate) struct LaterWrites(Vec<(AnyId, RowPacker, Vec<usize>)>);

impl LaterWrites {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn undo(
        &self,
        world: &mut World,
        earlier: &[(AnyId, RowPacker)],
    ) -> Result<(), Malformed> {
        for (id, _, fields) in &self.0 {
            if let Some((_, values)) = earlier.iter().find(|it| it.0 == *id) {
                put(world, *id, values, fields)?;
            }
        }
        Ok(())
    }

    pub(crate) fn redo(self, world: &mut World) -> Result<(), Malformed> {
        for (id, values, fields) in self.0 {
            put(world, id, &values, &fields)?;
            world.spare_packers.push(values);
        }
        Ok(())
    }
}

/// What the owner had written on its last connection, each with the count of overrules that it knew of.
pub(super) type SetAside = BTreeMap<AnyId, (u16, RowPacker)>;

impl WriteSender {
    /// The fields of an entity that change in steps: all that its owner writes, but for steady motion.
    fn stepwise(&self, world: &World, id: AnyId) -> Vec<usize> {
        let (layout, is_steady) = (
            world.registry.kind(id.kind).view(true),
            self.resampler.is_steady(id),
        );
        let written = layout.written.iter().copied();
        written
            .filter(|it| !(is_steady && layout.interpolated.contains(it)))
            .collect()
    }

    /// Whether any such field differs from what was last sent.
    pub(crate) fn has_stepped(&self, world: &World, id: AnyId, values: &RowPacker) -> bool {
        self.entities.get(&id).is_some_and(|sent| {
            (self.stepwise(world, id).into_iter())
                .any(|it| sent.fields[it].0 != values.words_of(it))
        })
    }

    /// Whether an entity is in steady motion, and the server surely has the rest of these `values`.
    pub(crate) fn only_glides(
        &self,
        world: &World,
        replica: &Replica,
        id: AnyId,
        values: &RowPacker,
    ) -> bool {
        let Some((sent, state)) = self.entities.get(&id).zip(replica.owned_row(world, id)) else {
            return false;
        };
        let layout = world.registry.kind(id.kind).view(true);
        let is_sure = |field: usize| {
            let (words, (last, unsure_until)) = (values.words_of(field), &sent.fields[field]);
            last == words
                && world.tick >= *unsure_until
                && layout.fields[field].is_same(words, layout.field(state, field))
        };
        self.resampler.is_steady(id) && self.stepwise(world, id).into_iter().all(is_sure)
    }

    /// The steps that these entities have made since they were packed.
    pub(crate) fn written_since(
        &self,
        world: &mut World,
        earlier: &[(AnyId, RowPacker)],
    ) -> LaterWrites {
        let mut later = Vec::new();
        for (id, was) in earlier {
            let Some(slot) = world
                .find(*id)
                .filter(|_| world.owns(*id) && was.is_clean())
            else {
                continue;
            };
            let (now, mut fields) = (
                world.packed_exactly(id.kind, slot),
                self.stepwise(world, *id),
            );
            fields.retain(|&it| now.is_clean() && was.words_of(it) != now.words_of(it));
            match fields.is_empty() {
                true => world.spare_packers.push(now),
                false => later.push((*id, now, fields)),
            }
        }
        LaterWrites(later)
    }

    /// Keeps the owner's values, before its world is emptied for a new connection.
    pub(crate) fn set_aside(&mut self, world: &mut World, replica: &Replica) {
        for id in self.find_owned(world).to_vec() {
            if let Some((slot, state)) = world.find(id).zip(replica.owned_row(world, id)) {
                let overrules = world
                    .registry
                    .kind(id.kind)
                    .view(true)
                    .jumps(state)
                    .overrules();
                (self.set_aside.entry(id))
                    .or_insert_with(|| (overrules, world.packed_exactly(id.kind, slot)));
            }
        }
    }

    /// A sender for that connection.
    pub(crate) fn restarted(self) -> Self {
        Self {
            set_aside: self.set_aside,
            ..Self::default()
        }
    }

    /// Puts those values back as their entities return, unless the server has overruled them. The new
    /// world is older than the writes that are on their way, and would otherwise be written over them.
    pub(crate) fn take_back(
        &mut self,
        world: &mut World,
        replica: &Replica,
        has_loaded: bool,
    ) -> Result<(), Malformed> {
        for (id, (overrules, values)) in std::mem::take(&mut self.set_aside) {
            let registry = world.registry.clone();
            let layout = registry.kind(id.kind).view(true);
            match replica
                .owned_row(world, id)
                .map(|state| layout.jumps(state).overrules())
            {
                Some(now) if now == overrules && values.is_clean() => {
                    put(world, id, &values, &layout.written)?
                }
                None if !has_loaded => drop(self.set_aside.insert(id, (overrules, values))),
                _ => {}
            }
        }
        Ok(())
    }
}

/// Writes some fields of an entity, and runs no hook.
fn put(
    world: &mut World,
    id: AnyId,
    values: &RowPacker,
    fields: &[usize],
) -> Result<(), Malformed> {
    let (code, Some(slot)) = (world.code.clone(), world.find(id)) else {
        return Ok(());
    };
    let source = |field| fields.contains(&field).then(|| values.words_of(field));
    let reading = code.registry.kind(id.kind).view(true).reading;
    (code.vtable(id.kind)).apply(world, slot, &mut RowReader::new(&source, reading))
}
