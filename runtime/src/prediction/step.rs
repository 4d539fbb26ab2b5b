//! Predicted steps, and what they may do on both sides: spawn and despawn.

use super::input::PeerInput;
use crate::{
    protocol::AnyId,
    wire::Malformed,
    world::{Cx, EntityOf, Id, Networked, RowPacker, RowReader, SlotIndex, World, not_the_game},
};

impl<T: Networked> Cx<'_, T> {
    /// Spawns an entity from a predicted step, on both sides. This entity's owner owns it.
    ///
    /// The owner's copy is *provisional* until the server's spawn arrives and takes its place:
    /// it then gets the server's id, with an [`Event::Confirmed`](crate::Event::Confirmed), and the
    /// provisional id keeps resolving to it. If the server's step spawned no such entity, its
    /// `rejected` hook runs and it despawns. Copies are paired by their tick, their type and their
    /// order within both, with leeway for inputs that reached the server late.
    ///
    /// A call on a provisional entity, or with its id in an argument, waits for the server's id.
    pub fn spawn_predicted<U: EntityOf<T::Scope>>(&mut self, entity: U) -> Id<U> {
        const { not_the_game::<U>() };
        self.world.spawn_predicted(entity, self.id().into())
    }

    /// Despawns this entity from its predicted step, on both sides.
    ///
    /// The owner stops seeing it at once, and sees it again if the server disagrees. Its despawn
    /// hook runs when the server's despawn arrives, so [`emit`](Self::emit) any effect here.
    pub fn despawn_predicted(&mut self) {
        let id = self.entity();
        if let Some(mut server) = self.server() {
            server.despawn(id);
        } else if let Some(slot) = self
            .find(id)
            .filter(|_| self.handlers.is_in_step && self.owns(id))
        {
            self.world.set_hidden(id.kind, slot, true);
        }
    }

    /// Whether this step has run before, and is running again after a correction. Calls and
    /// [`emit`](Self::emit) do nothing meanwhile.
    pub fn is_replaying(&self) -> bool {
        self.world.handlers.is_replaying
    }

    /// Whether this is a predicted spawn that the server has not confirmed.
    pub fn is_provisional(&self) -> bool {
        AnyId::from(self.id()).is_provisional()
    }
}

impl World {
    /// Runs the server's steps: each entity with its owner's input, or else a neutral one.
    pub(crate) fn run_steps(&mut self) {
        let registry = self.registry.clone();
        let mut ids = std::mem::take(&mut self.prediction().spare_ids);
        for (kind, _) in (0..).zip(&registry.kinds).filter(|(_, kind)| kind.has_step) {
            ids.extend(self.table(kind).live().map(|(_, slot)| slot.id));
        }
        self.begin_steps();
        for id in ids.drain(..) {
            self.step(id);
        }
        self.prediction().spare_ids = ids;
    }

    /// Starts the steps of one tick.
    pub(super) fn begin_steps(&mut self) {
        self.provisionals().spawned.clear();
    }

    pub(crate) fn step(&mut self, id: AnyId) {
        let Some(slot) = self.find_visible(id) else {
            return;
        };
        let code = self.code.clone();
        let owner = self.table(id.kind).slots[slot].owner;
        let peer = owner.and_then(|owner| self.peer_state::<PeerInput>(owner));
        let input = peer.and_then(|it| it.value.clone());
        let input = input.unwrap_or_else(|| code.neutral.clone());
        let stamp = peer.and_then(|it| it.stamp.clone());
        let stamp = stamp.unwrap_or_else(|| self.present_stamp());
        if owner.is_some() && self.registry.kind(id.kind).is_predicted {
            // Both sides start from the values as the owner is sent them, for a type whose own
            // fields have codecs.
            let packed = self.packed_exactly(id.kind, slot);
            if !packed.is_refused() {
                let _ = self.write_predicted(id.kind, slot, &packed, None);
            }
            self.spare_packers.push(packed);
        }
        if self.handlers.is_replaying {
            let id = self.table(id.kind).slots[slot].id;
            self.begin_replay(id);
        }
        self.handlers.is_in_step = true;
        self.handlers.is_in_guests_step = self.table(id.kind).slots[slot].is_guest;
        self.as_seen(Some(stamp), |world| {
            code.vtable(id.kind).run_steps(world, slot, &*input)
        });
        (self.handlers.is_in_step, self.handlers.is_in_guests_step) = (false, false);
    }

    /// Writes an entity's predicted fields from `fields`, in the owner's view. With `previous`, it
    /// writes only those that differ from it, and runs their change hooks.
    pub(super) fn write_predicted(
        &mut self,
        kind: u16,
        slot: SlotIndex,
        fields: &RowPacker,
        previous: Option<&RowPacker>,
    ) -> Result<(), Malformed> {
        let code = self.code.clone();
        let layout = code.registry.kind(kind).view(true);
        let words = |field| fields.words_of(field);
        if let Some(field) = layout.teleports {
            self.table_mut(kind).slots[slot].teleports = words(field)[0];
        }
        let source = |field: usize| {
            let is_new = || previous.is_none_or(|old| old.words_of(field) != words(field));
            (layout.fields[field].is_predicted && is_new()).then(|| words(field))
        };
        let old = |field| previous.map(|old| old.words_of(field));
        let mut reader = RowReader::new(&source, layout.reading).with_previous(&old);
        code.vtable(kind).apply(self, slot, &mut reader)
    }

    /// Notes how an entity looks, just before this client gains or loses it.
    pub(super) fn note_handover(&mut self, id: AnyId, slot: SlotIndex) {
        let is_noted = self.prediction().handovers.iter().any(|it| it.0 == id);
        let kind = self.registry.kind(id.kind);
        if kind.owner_view.is_some() && !kind.observer_view.interpolated.is_empty() && !is_noted {
            let drawn = self.packed_exactly(id.kind, slot);
            self.prediction().handovers.push((id, drawn));
        }
    }
}
