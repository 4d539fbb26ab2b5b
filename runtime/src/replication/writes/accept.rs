//! Fields that an entity's owner writes, as the server takes or overrules them.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;

use crate::{
    clock::Tick,
    protocol::{AnyId, Jumps, PeerId},
    wire::Malformed,
    world::{Cx, Networked, RowPacker, RowReader, SlotIndex, World},
};

/// An owner's new values for some of an entity's fields.
#[derive(Debug)]
pub(crate) struct OwnerWrite {
    pub(crate) id: AnyId,
    pub(crate) tick: Tick,
    /// Whether it was made after that tick, and so after the write that is stamped with it.
    pub(crate) is_after_tick: bool,
    /// The tick of an earlier press or `with_input` call, which may still be on its way.
    pub(crate) after_input: Tick,
    /// The count of overrules that the owner had heard of.
    pub(crate) overrules: u16,
    /// The owner's own count of teleports.
    pub(crate) teleports: u8,
    /// For each field that the owner writes.
    pub(crate) fields: Vec<Option<Vec<u32>>>,
}

impl OwnerWrite {
    /// About how much memory it takes.
    pub(crate) fn size(&self) -> usize {
        let words = self.fields.iter().flatten().map(|it| size_of_val(&**it));
        size_of_val(&*self.fields) + words.sum::<usize>()
    }
}

/// An entity as it was after its owner's last write, or the server's.
#[derive(Debug)]
pub(in crate::replication) struct Accepted {
    fields: RowPacker,
    tick: Tick,
    /// The owner's count of teleports since it was last overruled.
    teleports: u8,
}

#[derive(Default)]
pub(in crate::replication) struct OwnerWrites {
    /// On the server.
    pub(in crate::replication) accepted: FxHashMap<AnyId, Accepted>,
    /// On a client: the entities with fields that it writes, and that it has teleported.
    pub(super) teleported: BTreeSet<AnyId>,
}

impl<T: Networked> Cx<'_, T> {
    /// Says that this entity has jumped, so that no view and no rewind shows it on the way.
    pub fn teleport(&mut self) {
        self.world.teleport(self.id().into());
    }
}

impl World {
    pub(crate) fn teleport(&mut self, id: AnyId) {
        let Some(slot) = self.find(id) else { return };
        let is_written = !self.registry.kind(id.kind).view(true).written.is_empty();
        if is_written && !self.is_server() && self.owns(id) {
            self.state_mut::<OwnerWrites>().teleported.insert(id);
        }
        self.jump(id.kind, slot, Jumps::teleported);
    }

    /// Overrules the owner if it is new, or if the server's code has written one of its fields.
    pub(crate) fn notice_server_writes(&mut self, kind: u16, slot: SlotIndex) {
        let id = self.table(kind).slots[slot].id;
        let fields = self.packed_exactly(kind, slot);
        let layout = self.registry.kind(kind).view(true);
        let accepted = self.state::<OwnerWrites>().accepted.get(&id);
        let is_unchanged = accepted.is_some_and(|accepted| {
            let mut watched = layout.written.iter().chain(&layout.teleports);
            watched.all(|&field| accepted.fields.words_of(field) == fields.words_of(field))
        });
        // A new owner goes on from where the entity is, so that alone is no jump.
        let has_jumped = accepted.is_some() && !is_unchanged;
        self.spare_packers.push(fields);
        if has_jumped {
            self.jump(kind, slot, Jumps::teleported);
        }
        if !is_unchanged {
            self.overrule(id, slot);
        }
    }

    /// Applies a peer's write, or overrules it if a check refuses. Returns whether it was current:
    /// from the owner, later than its last, and made after hearing of every overrule.
    pub(crate) fn take_write(
        &mut self,
        peer: PeerId,
        write: &OwnerWrite,
    ) -> Result<bool, Malformed> {
        let (id, tick, teleports) = (write.id, write.tick, write.teleports);
        let Some(slot) = self.find(id).filter(|_| self.owner_of(id) == Some(peer)) else {
            return Ok(false);
        };
        self.notice_server_writes(id.kind, slot);
        let overrules = Jumps(self.table(id.kind).slots[slot].teleports).overrules();
        let last = self.state::<OwnerWrites>().accepted.get(&id);
        let is_later = |last: &&Accepted| last.tick < tick + u64::from(write.is_after_tick);
        let Some(last) = last.filter(|last| is_later(last) && overrules == write.overrules) else {
            return Ok(false);
        };
        let has_teleported = last.teleports != teleports;

        let code = self.code.clone();
        let layout = code.registry.kind(id.kind).view(true);
        let mut reading = layout.reading;
        reading.rules.finite = true;
        let source = |field: usize| write.fields[field].as_deref();
        let is_far = |&n: &usize| source(n).is_some_and(|it| layout.fields[n].is_out_of_range(it));
        if !self.has_offsets && layout.written.iter().any(is_far) {
            return Err(Malformed::OUT_OF_RANGE);
        }
        // What the checks defer runs afterwards, so that a write of theirs is seen as the server's.
        self.handlers.depth += 1;
        let mut reader = RowReader::new(&source, reading).checking(&code.registry.sites);
        let is_accepted = code.vtable(id.kind).accept(self, slot, &mut reader);
        self.handlers.depth -= 1;
        if !is_accepted? {
            self.overrule(id, slot);
        } else {
            if has_teleported {
                self.jump(id.kind, slot, Jumps::teleported);
            }
            self.remember(id, slot, tick, teleports);
        }
        self.settle();
        Ok(true)
    }

    fn overrule(&mut self, id: AnyId, slot: SlotIndex) {
        self.jump(id.kind, slot, Jumps::overruled);
        self.remember(id, slot, Tick(0), 0);
    }

    fn jump(&mut self, kind: u16, slot: SlotIndex, how: fn(Jumps) -> Jumps) {
        let is_server = self.is_server();
        let table = self.table_mut(kind);
        table.slots[slot].teleports = how(Jumps(table.slots[slot].teleports)).0;
        if is_server {
            table.touch(slot);
        }
    }

    fn remember(&mut self, id: AnyId, slot: SlotIndex, tick: Tick, teleports: u8) {
        let entry = Accepted {
            fields: self.packed_exactly(id.kind, slot),
            tick,
            teleports,
        };
        let old = self.state_mut::<OwnerWrites>().accepted.insert(id, entry);
        self.spare_packers.extend(old.map(|old| old.fields));
    }
}
